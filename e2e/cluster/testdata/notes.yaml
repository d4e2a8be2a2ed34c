
  notes:
    image: lab.test/echo:1.0
    port: 8080
    database: true
    volumes:
      data: {path: /data}
    env:
      LISTEN: ((listen))
      DATABASE_URL: ((database.url))
      NOTE_FILE: ((volumes.data))/note

# An app with Valkey, a job that runs before it, and a worker. The test writes the .env.
x-app: &app
  image: REGISTRY/echo:${NOTES_VERSION:-1.0.0}
  user: "1000:1000"
  environment:
    CACHE: note_cache:6379
    CACHE_PASSWORD: ${CACHE_PASSWORD:?}
    MAIL_TOKEN: ${MAIL_TOKEN:?set it in .env}
    GREETING: costs $$5 ((or less))
  volumes:
    - notes:/data
    - ./motd.txt:/etc/motd:ro

services:
  web:
    <<: *app
    restart: unless-stopped
    ports: ["8000:8080"]
    depends_on:
      migrate: {condition: service_completed_successfully}
      note_cache: {condition: service_started}

  migrate:
    <<: *app
    restart: "no"
    entrypoint: [sh, -c]
    command: ["echo migrated to $$VERSION >>/data/migrations"]

  worker:
    <<: *app
    restart: unless-stopped
    entrypoint: sh -c 'echo working >/data/worker; exec sleep 86400'

  note_cache:
    image: REGISTRY/valkey:9.1.0
    restart: unless-stopped
    command: --requirepass ${CACHE_PASSWORD} --appendonly yes
    volumes:
      - cache:/data

volumes:
  notes:
  cache:

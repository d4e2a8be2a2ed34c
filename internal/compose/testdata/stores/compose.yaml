services:
  wiki:
    image: example/wiki
    ports: ["${APP_PORT}:80"]
    environment:
      DB_HOST: wiki-mariadb
      DB_PASSWORD: ""
      SEARCH_DSN: postgres://search:${SEARCH_PASSWORD}@vectors/search
      MONGO_URL: mongodb://root:p%40ss-Jd93-mongo@documents:27017/wiki
      PUBLIC_URL: ${APP_PROTOCOL:-http}://${APP_DOMAIN}
      THEME: ${THEME}
      TZ: ${TZ}
    volumes:
      - ${APP_DATA_DIR}/data/pages:/pages
      - ./settings.toml:/etc/wiki/settings.toml:ro
      - /var/cache/wiki
    tmpfs: [/tmp, /run/wiki]
    secrets: [signing_key]
  db:
    image: mariadb:11.8.3
    container_name: wiki-mariadb
    environment:
      MARIADB_RANDOM_ROOT_PASSWORD: "yes"
      MARIADB_DATABASE: wiki
      MARIADB_USER: ${DB_USER}
      MARIADB_PASSWORD: ""
    volumes: ["${APP_DATA_DIR}/data/db:/var/lib/mysql"]
    healthcheck: {test: [CMD, mariadb-admin, ping, -pWm40-health-pw]}
  vectors:
    image: pgvector/pgvector:0.8.1-pg17
    environment: {POSTGRES_USER: search, POSTGRES_PASSWORD: "${SEARCH_PASSWORD}"}
    volumes: [vectors:/var/lib/postgresql/data]
  documents:
    image: mongo:8.0.4
    environment: {MONGO_INITDB_ROOT_USERNAME: root, MONGO_INITDB_ROOT_PASSWORD: p@ss-Jd93-mongo}
    volumes: [documents:/data/db]
  search_index:
    image: getmeili/meilisearch:v1.20.0
volumes: {vectors: , documents: }
secrets:
  signing_key: {file: ./signing_key.txt}

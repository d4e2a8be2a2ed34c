name: notes
x-app: &app
  image: ghcr.io/example/notes:${VERSION:-2.1.0}
  env_file: [app.env, {path: local.env, required: false}]
  environment: &env
    DATABASE_URL: postgresql://notes:${DB_PASSWORD}@notes_db/notes
    CACHE_URL: redis://:${CACHE_PASSWORD:-swordfish}@notes_cache:6379/0
    SESSION_SECRET: change-me
    LICENSE_KEY: ${LICENSE_KEY:?get one from the vendor}
    MAPS_API_KEY: ${MAPS_API_KEY}
    HOME:
  volumes: [notes_uploads:/uploads]
services:
  migrate:
    <<: *app
    command: python manage.py migrate
    environment: {<<: *env, VERBOSE: "1"}
  web:
    <<: *app
    user: "1000:100"
    ports: ["127.0.0.1:8000:8000"]
    deploy: {resources: {limits: {memory: 1G, cpus: "0.5"}}}
    depends_on: {migrate: {condition: service_completed_successfully}}
  worker:
    <<: *app
    environment: {<<: *env, QUEUE: slow}
    command: [work, --api, "http://web:8001"]
  tidy:
    image: alpine:3.23.0
    command: [sh, -c, "echo '30 3 * * * wget -qO- http://web:8000/tidy' | crontab - && crond -f"]
  notes_cache:
    image: valkey/valkey:9.1.0-alpine
    command: valkey-server --requirepass ${CACHE_PASSWORD:-swordfish}
  notes_db:
    image: postgres:17.2-alpine
    environment: {POSTGRES_USER: notes, POSTGRES_PASSWORD: "${DB_PASSWORD}"}
    ports: ["5432:5432"]
  debugger:
    image: busybox
    profiles: [debug]
volumes:
  notes_uploads:

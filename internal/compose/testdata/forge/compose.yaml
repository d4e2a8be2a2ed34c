# One word is the user, the password, the database, a path and the app's name.
version: "3"
services:
  server:
    image: gitea/gitea:1.25.1
    container_name: gitea
    restart: always
    environment:
      - USER_UID=1000
      - GITEA__database__DB_TYPE=postgres
      - GITEA__database__HOST=postgres:5432
      - GITEA__database__NAME=gitea
      - GITEA__database__USER=gitea
      - GITEA__database__PASSWD=gitea
      - GITEA__server__ROOT_URL=http://localhost:3080/
      - GITEA__server__DOMAIN=localhost
      - RUN_USER=gitea
      - GITEA_CUSTOM=/data/gitea
    volumes:
      - ./gitea:/data
      - /etc/localtime:/etc/localtime:ro
    ports: ["3080:3000", "22:22"]
    healthcheck:
      test: curl -fsS http://localhost:3000/api/healthz || exit 1
      start_period: 5m
    depends_on: [postgres]
  postgres:
    image: postgres:17
    environment: {POSTGRES_USER: gitea, POSTGRES_PASSWORD: gitea, POSTGRES_DB: gitea}
    volumes: [./postgres:/var/lib/postgresql/data]

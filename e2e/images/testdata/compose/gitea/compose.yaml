# Gitea with PostgreSQL. The database's name, user and password are all one word, as is the user that Gitea starts with.
networks:
  gitea:
    external: false

services:
  server:
    image: REGISTRY/gitea:1
    container_name: gitea
    restart: always
    environment:
      - GITEA__database__DB_TYPE=postgres
      - GITEA__database__HOST=db:5432
      - GITEA__database__NAME=gitea
      - GITEA__database__USER=gitea
      - GITEA__database__PASSWD=gitea
      - GITEA__server__ROOT_URL=http://localhost:3000/
      - GITEA__security__INSTALL_LOCK=true
      - GITEA__repository__SCRIPT_TYPE=sh
      - GITEA__repository__DEFAULT_BRANCH=gitea
      - GITEA__cron_0X2E_update_checker__ENABLED=false
      - GITEA__service__ENABLE_REVERSE_PROXY_AUTHENTICATION=true
      - GITEA__service__ENABLE_REVERSE_PROXY_AUTO_REGISTRATION=true
      - GITEA__security__REVERSE_PROXY_AUTHENTICATION_USER=X-Auth-Request-Preferred-Username
    networks: [gitea]
    volumes:
      - ./data:/var/lib/gitea
      - ./config:/etc/gitea
      - /etc/localtime:/etc/localtime:ro
    ports:
      - "3000:3000"
      - "2222:2222"
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://localhost:3000/api/healthz"]
    depends_on: [db]

  db:
    image: postgres:17-alpine
    restart: always
    environment:
      POSTGRES_USER: gitea
      POSTGRES_PASSWORD: gitea
      POSTGRES_DB: gitea
    networks: [gitea]
    volumes:
      - ./postgres:/var/lib/postgresql/data

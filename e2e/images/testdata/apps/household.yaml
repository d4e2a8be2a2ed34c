  # The apps that root and an ordinary user both run.
  reader:
    image: REGISTRY/miniflux:2.3.5
    user: 65534
    port: 8080
    health: /healthcheck
    database: true
    env:
      DATABASE_URL: ((database.url))
      BASE_URL: ((url))
      LISTEN_ADDR: ((listen))
      RUN_MIGRATIONS: 1
      AUTH_PROXY_HEADER: X-Auth-Request-Preferred-Username
      AUTH_PROXY_USER_CREATION: 1
      TRUSTED_REVERSE_PROXY_NETWORKS: ((ingress.sources))

  # It has no user, so it runs as the one that its image names.
  cache:
    image: REGISTRY/valkey:9.1.0
    port: 6379
    expose: none
    args: [/etc/valkey/valkey.conf]
    volumes:
      data: {path: /data}
    files:
      /etc/valkey/valkey.conf: |
        requirepass ((random.PASSWORD))
        appendonly yes
        appendfsync always

  web:
    image: REGISTRY/nginx:1.30.0
    port: 80
    health: /
    volumes:
      site: {path: /srv}
      tables: {path: /tables, backup: false}
    backup:
      dump: [cat, /tables/all]
      load: [sh, -c, 'cat >/tables/all']
    files:
      /etc/nginx/conf.d/site.conf: |
        server {
            listen ((port));
            root /usr/share/nginx/html;
            location /uploads/ { root /srv; }
        }
      /usr/share/nginx/html/index.html: Welcome to ((host))

  notes:
    image: REGISTRY/echo:1.0
    user: 1000
    port: 8080
    health: /health
    database: true
    volumes:
      data: {path: /data}
    env:
      LISTEN: ((listen))
      DATABASE_URL: ((database.url))
      CACHE: ((apps.cache.host)):((apps.cache.port))
      CACHE_TYPED_OUT: ((apps.cache.host)):6379
      CACHE_PASSWORD: ((apps.cache.random.PASSWORD))
      TASKS: ((apps.tasks.url))

  # It has the user and the port of notes, and calls nothing.
  tasks:
    image: REGISTRY/echo:1.0
    user: 1000
    port: 8080
    volumes:
      data: {path: /data}
    env:
      LISTEN: ((listen))
      NAME: tasks
      INGRESS: ((ingress.sources))

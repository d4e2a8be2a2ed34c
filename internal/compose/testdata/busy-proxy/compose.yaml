services:
  gym:
    image: example/gym:1.0.0
    volumes: [static:/app/static]
  nginx:
    image: nginx:1.29.1
    ports: ["80:80"]
    volumes: [./conf.d:/etc/nginx/conf.d, static:/static:ro]
volumes:
  static:

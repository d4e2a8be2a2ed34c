services:
  proxy:
    image: nginx:1.29.1
    ports: ["80:80"]
    volumes: [./nginx.conf:/etc/nginx/conf.d/default.conf:ro]
  links:
    image: example/links:1.0.0

services:
  base:
    image: example/shop:4.0.0
    working_dir: /srv
    env_file: base.env
    environment: {LEVEL: info, OLD: gone, CACHE_HOST: cache}
    ports: ["9999:9999"]
    volumes: [./shop.ini:/etc/shop.ini:ro]

services:
  cache:
    image: redis:${CACHE_VERSION}

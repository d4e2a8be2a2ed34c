  notes:
    image: REGISTRY/echo:1.0
    port: 8080
    env: {LISTEN: ((listen)), ERRANDS: 1, BLOG: ((apps.blog.publicURL))}
  blog:
    image: REGISTRY/echo:1.0
    port: 8080
    hosts: [blog, "@"]
    expose: edge
    login: none
    env: {LISTEN: ((listen))}
  vault:
    image: REGISTRY/echo:1.0
    user: 1000
    port: 443
    login: oidc
    oidc: {callback: /oidc/callback}
    env:
      LISTEN: ((listen))
      URL: ((url))
      ISSUER: ((oidc.issuer))
      CLIENT_ID: ((oidc.clientID))
      CLIENT_SECRET: ((oidc.clientSecret))
      ERRANDS: 1

# Vaultwarden from a community's Helm chart, which shows what a chart has to be told.
version: 1
domain: example.com

nodes:
  core: {mesh: 100.64.0.11}

users:
  alice: {email: alice@example.com, groups: [administrators]}
  bob: {email: bob@example.com, groups: [users]}

git:
  url: ssh://git@git.example.com/ops/home.git

apps:
  vaultwarden:
    title: Passwords
    # The pod's port, and the port of the Service that the chart makes. The Service has the app's name.
    port: 8080
    service: {port: 80}
    host: vault
    health: /alive

    login: oidc
    oidc:
      callback: /identity/connect/oidc-signin

    database: true
    # This is the claim vaultwarden-data.
    volumes:
      data: {path: /data, size: 5Gi}
    # This is the Secret vaultwarden-env. Given as a value, the chart would put the URL and its password in a ConfigMap.
    env:
      DATABASE_URL: ((database.url))

    chart:
      repository: https://guerzon.github.io/vaultwarden
      name: vaultwarden
      version: 0.43.1
      values:
        domain: ((url))
        signupsAllowed: false
        database:
          type: postgresql
          existingSecret: vaultwarden-env
          existingSecretKey: DATABASE_URL
        storage:
          existingVolumeClaim: {claimName: vaultwarden-data, dataPath: ((volumes.data))}
        sso:
          enabled: true
          onlySSO: true
          authority: ((oidc.issuer))
          # The provider only signs people in. Vaultwarden keeps each device's session itself.
          disableSessionHandling: true
          clientId: {value: ((oidc.clientID))}
          # croft moves this value to the encrypted Secret vaultwarden-values, and Flux merges it back.
          clientSecret: {value: ((oidc.clientSecret))}

        # Vaultwarden calls the provider, so it needs the bundle with the private CA, in the Secret vaultwarden-ca.
        # If you move to a public authority, take these three out as you render with --forget-authorities.
        extraVolumes: [{name: ca, secret: {secretName: vaultwarden-ca}}]
        extraVolumeMounts: [{name: ca, mountPath: /etc/croft, readOnly: true}]
        image:
          extraVars: [{key: SSL_CERT_FILE, value: /etc/croft/ca.crt}]

        # What croft does for an image, a chart has to be told.
        strategy: {type: Recreate}
        enableServiceLinks: false
        resources:
          requests: {cpu: 10m, memory: 64Mi}
          limits: {memory: 256Mi}
        podSecurityContext:
          runAsNonRoot: true
          runAsUser: 1000
          runAsGroup: 1000
          fsGroup: 1000
          seccompProfile: {type: RuntimeDefault}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}

# The chart has no value for this. The patch applies to what the chart renders.
patches:
  vaultwarden:
    - patch: |
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: vaultwarden}
        spec:
          template:
            spec: {automountServiceAccountToken: false}

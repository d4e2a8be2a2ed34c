# What the lab knows of each real image: where its program is, and how it starts. The key names the program.
# A program that croft pins takes its image's name from the pin.

copyparty:
  prefix: true
  shell: true
  files: {/z/initcfg: config/copyparty.conf}
  folders: [/cfg, /state, /w]
  config:
    Entrypoint: [python3, -m, copyparty, -c, /z/initcfg]
    Env: [PYTHONUNBUFFERED=1, XDG_CONFIG_HOME=/cfg]
    WorkingDir: /state
dex:
  path: /usr/local/bin/dex
  shell: true
  config: {Cmd: [dex, serve, /etc/dex/config.docker.yaml], User: "1001:1001"}
gatus:
  path: /gatus
  config: {Entrypoint: [/gatus]}
glance:
  path: /app/glance
  shell: true
  config: {Entrypoint: [/app/glance, --config, /app/config/glance.yml], WorkingDir: /app}
kube-state-metrics:
  path: /kube-state-metrics
  config: {Entrypoint: [/kube-state-metrics, --port=8080, --telemetry-port=8081], User: nobody}
miniflux:
  path: /usr/bin/miniflux
  shell: true
  config: {Cmd: [/usr/bin/miniflux], Env: ["LISTEN_ADDR=0.0.0.0:8080"], User: "65534"}
node-exporter:
  path: /bin/node_exporter
  shell: true
  config: {Entrypoint: [/bin/node_exporter], User: nobody}
oauth2-proxy:
  path: /bin/oauth2-proxy
  config: {Entrypoint: [/bin/oauth2-proxy], User: "65532"}
pocket-id:
  fake: true
  path: /app/pocket-id
  shell: true
  config: {Cmd: [/app/pocket-id], WorkingDir: /app}
postgres:
  prefix: true
  shell: true
  locales: [C.utf8]
  config: {Cmd: [sh], User: "26"}
traefik:
  path: /usr/local/bin/traefik
  shell: true
  files: {/entrypoint.sh: scripts/traefik.sh}
  config: {Entrypoint: [/entrypoint.sh], Cmd: [traefik]}
victoria-logs:
  path: /victoria-logs-prod
  config: {Entrypoint: [/victoria-logs-prod]}
victoria-metrics:
  path: /victoria-metrics-prod
  shell: true
  config: {Entrypoint: [/victoria-metrics-prod]}
vmagent:
  path: /vmagent-prod
  shell: true
  config: {Entrypoint: [/vmagent-prod]}

acmesolver:
  name: lab.test/acmesolver:v1.21.1
  path: /acmesolver
  config: {Entrypoint: [/acmesolver], User: "1000"}
busybox:
  name: lab.test/pause:1
  path: /bin/busybox
  config: {Entrypoint: [/bin/busybox, sleep, inf], User: "65535:65535"}
cert-manager:
  name: lab.test/cert-manager:v1.21.1
  path: /controller
  config: {Entrypoint: [/controller], User: "1000"}
coredns:
  name: lab.test/coredns:1.8.4
  path: /coredns
  config: {Entrypoint: [/coredns]}
echo:
  name: lab.test/echo:1.0
  path: /usr/local/bin/croft-echo
  shell: true
  config: {Entrypoint: [croft-echo], User: "65534"}
# Flux's images have the names that the pinned flux gives them. The lab answers for releases itself, so in place of
# helm-controller there is only something that passes the probes.
helm-controller:
  name: ghcr.io/fluxcd/helm-controller:v1.5.5
  path: /usr/local/bin/croft-echo
  config: {Entrypoint: [croft-echo, "-listen=:9440", "--"], User: "65534:65534"}
k8up:
  name: ghcr.io/k8up-io/k8up:v2.15.0
  path: /usr/local/bin/k8up
  shell: true
  programs: {/usr/local/bin/restic: restic}
  config: {Entrypoint: [k8up], Env: [RESTIC_BINARY=/usr/local/bin/restic], User: "65532"}
kustomize-controller:
  name: ghcr.io/fluxcd/kustomize-controller:v1.8.5
  path: /usr/local/bin/kustomize-controller
  # It builds every Kustomization for each commit, on one processor. Fewer garbage collections shorten that.
  config: {Entrypoint: [kustomize-controller], Env: [GOGC=400], User: "65534:65534"}
manager:
  name: ghcr.io/cloudnative-pg/cloudnative-pg:1.30.0
  path: /operator/manager_amd64
  links: {/manager: operator/manager_amd64}
  config: {Entrypoint: [/manager], User: "65532:65532"}
source-controller:
  name: ghcr.io/fluxcd/source-controller:v1.8.5
  path: /usr/local/bin/source-controller
  config: {Entrypoint: [source-controller], User: "65534:65534"}

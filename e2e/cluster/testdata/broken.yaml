
  # These are appended to the apps of croft.yaml. Each fails in one of the usual ways.
  unpulled:
    image: lab.test/absent:1.0
  locked-out:
    image: registry.example.com/private/echo:2.0
  chores:
    jobs:
      sweep: {schedule: "0 3 29 2 *", image: "lab.test/echo:1.0", command: [sh, -c, 'echo the broom is missing; exit 4']}
  greedy:
    image: lab.test/echo:1.0
    command: [tail, /dev/zero]
    resources: {memory: 32Mi}
    port: 8080
    expose: none
  crasher:
    image: lab.test/echo:1.0
    command: [sh, -c, 'echo the frobnicator is missing; exit 3']
    port: 8080
    expose: none
  rooted:
    image: lab.test/echo:1.0
    user: root
  unbound:
    image: lab.test/echo:1.0
    volumes:
      data: {path: /data}

patches:
  rooted:
    - target: {kind: Deployment}
      patch: '[{op: add, path: /spec/template/spec/securityContext/runAsNonRoot, value: true}]'
  unbound:
    - target: {kind: PersistentVolumeClaim}
      patch: '[{op: add, path: /spec/storageClassName, value: absent}]'

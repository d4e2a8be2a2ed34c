# Apps that only sleep, for tests that work on their data with croft exec.
version: 1
domain: example.com
nodes:
  core: {mesh: 100.64.0.11}
users:
  admin: {email: admin@example.com, groups: [administrators]}
components:
  copyparty: {enabled: false}
  gatus: {enabled: false}
  glance: {enabled: false}
apps:
  one: &tenant
    local: &sleep {command: [sleep, "9999"]}
    database: true
    volumes: {data: {}}
    env: {D: ((volumes.data)), DB: ((database.url))}
  two: *tenant
  still:
    volumes: {data: {}}
    env: &env {D: ((volumes.data))}
    # Its file says whether it runs.
    local: {command: [sh, -c, 'trap "echo stopped >\"$D/state\"; exit" TERM; echo running >"$D/state"; sleep 9999 & wait']}
    backup: {stop: true}
  diary:
    local: *sleep
    env: *env
    volumes: {data: {path: /data, backup: false}}
    backup:
      dump: [cat, ((volumes.data))/entries]
      load: [sh, -c, 'cat >"$D/entries"; test ! -e "$D/broken" || { echo ''it is "broken"'' >&2; exit 7; }']
  shelf:
    local: *sleep
    env: *env
    volumes:
      data: {path: /data, host: /srv/shelf, backup: true}
      media: {path: /media, host: /srv/media}

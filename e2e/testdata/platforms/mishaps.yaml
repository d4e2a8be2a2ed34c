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
x-app: &app
  local: {command: [sleep, "9999"]}
  volumes: {data: {path: /data}}
  env: {D: ((volumes.data))}
apps:
  one: &tenant
    <<: *app
    database: true
    env: {D: ((volumes.data)), DB: ((database.url))}
  two: *tenant
  still:
    <<: *app
    # Its file says whether it runs.
    local: {command: [sh, -c, 'trap "echo stopped >\"$D/state\"; exit" TERM; echo running >"$D/state"; sleep 9999 & wait']}
    backup: {stop: true}
  diary:
    <<: *app
    volumes: {data: {path: /data, backup: false}}
    backup:
      dump: [cat, ((volumes.data))/entries]
      load: [sh, -c, 'cat >"$D/entries"; test ! -e "$D/broken" || { echo ''it is "broken"'' >&2; exit 7; }']
  shelf:
    <<: *app
    volumes:
      data: {path: /data, host: /srv/shelf, backup: true}
      media: {path: /media, host: /srv/media}

# Apps with services and shared folders, which only sleep. Each container has a file in $S for as long as it runs.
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
  grafana: {enabled: false}
  log-collector: {enabled: false}
  victoria-logs: {enabled: false}
  node-exporter: {enabled: false}
  victoria-metrics: {enabled: false}
  vmagent: {enabled: false}
folders:
  scans: {host: /srv/scans, backup: {exclude: ["*.tmp"]}}
  media: {nfs: "nas.test:/media"}
x-run: &run {command: [sh, -c, 'trap "rm \"$S/$0\"; exit" TERM; touch "$S/$0"; sleep 9999 & wait']}
apps:
  wiki:
    local: *run
    args: [main]
    env: {D: ((volumes.data)), S: ((volumes.signs)), F: ((volumes.scans))}
    volumes: {data: {}, signs: {backup: false}, scans: {folder: scans}}
    backup:
      dump: [sh, -c, 'cat "$D/index"']
      load: [sh, -c, 'cat >"$D/index"; ls "$S" >"$D/beside"']
    services:
      db:
        local: *run
        args: [db]
        init: [[sh, -c, 'test ! -e "$D/damaged"']]
        env: {D: ((volumes.tables)), S: ((volumes.signs))}
        volumes: {tables: {backup: false}, signs: {}}
        backup:
          dump: [sh, -c, 'cat "$D/rows"']
          load: [sh, -c, 'cat >"$D/rows"; ls "$S" >"$D/beside"; touch "$D/hook"; sh "$D/hook"']
      worker:
        local: *run
        args: [worker]
        env: {D: ((volumes.queue)), S: ((volumes.signs))}
        volumes: {queue: {}, signs: {}}
  mill:
    local: *run
    args: [main]
    env: {S: ((volumes.signs)), F: ((volumes.inbox))}
    volumes: {signs: {}, inbox: {folder: scans, readOnly: true}}
    services:
      store:
        local: *run
        args: [store]
        env: {S: ((volumes.signs))}
        volumes: {signs: {}}
        backup: {stop: true}
  shelf:
    local: {command: [sleep, "9999"]}
    env: {F: ((volumes.books))}
    volumes: {books: {host: /srv/books}}
  tidy:
    jobs:
      sweep:
        schedule: "0 3 1 1 *"
        local: {command: [sh, -c, 'echo run >>"$D/runs"']}
        env: {D: ((volumes.notes))}
        volumes: {notes: {}}

  wiki:
    image: REGISTRY/mariadb:11
    user: "1000:2000"
    # It records each payment in two tables, in one transaction, for as long as it runs.
    command: [sh, -c]
    args:
      - |
        trap exit TERM
        echo 'CREATE TABLE IF NOT EXISTS payments (id SERIAL, amount INT, note TEXT);
          CREATE TABLE IF NOT EXISTS total (id INT PRIMARY KEY, amount BIGINT); INSERT IGNORE INTO total VALUES (1, 0);' >/tmp/setup
        payment='BEGIN; INSERT INTO payments VALUES (NULL, 7, REPEAT("x", 500)); UPDATE total SET amount = amount + 7; COMMIT;'
        while :; do
          { cat /tmp/setup; while echo "$payment"; do sleep 0.02; done; } | mariadb -h db -u wiki wiki &
          wait
          sleep 0.2
        done
    env: {MYSQL_PWD: ((random.DB))}
    volumes:
      pages: {path: /pages}
      unused: {path: /var/lib/mysql, scratch: true}
      scans: {path: /scans, folder: scans}
    services:
      db:
        image: REGISTRY/mariadb:11
        port: 3306
        env: {MARIADB_RANDOM_ROOT_PASSWORD: 1, MARIADB_DATABASE: wiki, MARIADB_USER: wiki, MARIADB_PASSWORD: ((random.DB))}
        volumes:
          tables: {path: /var/lib/mysql, backup: false}
        backup:
          dump: [sh, -c, 'MYSQL_PWD=$MARIADB_PASSWORD mariadb-dump -u wiki --single-transaction wiki']
          load: [sh, -c, 'MYSQL_PWD=$MARIADB_PASSWORD mariadb -u wiki wiki']
      search:
        image: REGISTRY/echo:1.0
        user: "1001:70001"
        extraGroups: [2000]
        port: 8080
        volumes:
          index: {path: /index}
          pages: {readOnly: true}
    jobs:
      report:
        image: REGISTRY/echo:1.0
        schedule: "0 3 1 1 *"
        user: "1002:1003"
        extraGroups: [1004]
        command: [sh, -ec, 'cd /reports; [ -e last ] || { umask 077; echo sent >last; chgrp 1004 last; }; stat -c "%u:%g %a" last']
        env: {}
        volumes:
          reports: {path: /reports}
  scanner:
    image: REGISTRY/echo:1.0
    user: "1005:2000"
    port: 8080
    volumes:
      scans: {path: /scans, host: /srv/scans}
folders:
  scans: {host: /srv/scans, backup: true}

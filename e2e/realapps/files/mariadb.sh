#!/bin/sh
# Like the official image's entry point, this hands the data to the user mysql, becomes that user, and sets up an empty
# folder from the MARIADB_ variables.
set -eu
[ "$1" = mariadbd ] || exec "$@"

data=/var/lib/mysql
if [ "$(id -u)" = 0 ]; then
	find "$data" ! -user mysql -exec chown mysql: {} +
	exec /usr/local/bin/setpriv --reuid=mysql --regid=mysql --clear-groups "$0" "$@"
fi

# literal prints its argument as a string of SQL.
literal() {
	printf "'%s'" "$(printf %s "$1" | sed "s/[\\\\']/&&/g")"
}

setup() {
	echo "FLUSH PRIVILEGES;"
	echo "DROP USER IF EXISTS root@'127.0.0.1', root@'::1';"
	echo "ALTER USER root@localhost IDENTIFIED BY"
	literal "$MARIADB_ROOT_PASSWORD"
	echo ";"
	[ -z "${MARIADB_DATABASE-}" ] || echo "CREATE DATABASE \`$MARIADB_DATABASE\`;"
	if [ -n "${MARIADB_USER-}" ] && [ -n "${MARIADB_PASSWORD-}" ]; then
		user=$(literal "$MARIADB_USER")
		printf 'CREATE USER %s IDENTIFIED BY %s;\n' "$user" "$(literal "$MARIADB_PASSWORD")"
		[ -z "${MARIADB_DATABASE-}" ] || echo "GRANT ALL ON \`$MARIADB_DATABASE\`.* TO $user;"
	fi
}

if [ ! -d "$data/mysql" ]; then
	if [ -n "${MARIADB_RANDOM_ROOT_PASSWORD-}" ]; then
		MARIADB_ROOT_PASSWORD=$(head -c 24 /dev/urandom | base64)
	fi
	: "${MARIADB_ROOT_PASSWORD:?the database is empty; set this or MARIADB_RANDOM_ROOT_PASSWORD}"
	mariadb-install-db --basedir=/usr/local --datadir="$data" --auth-root-authentication-method=normal \
		--force --skip-name-resolve --skip-test-db
	setup | mariadbd --bootstrap
fi
exec "$@"

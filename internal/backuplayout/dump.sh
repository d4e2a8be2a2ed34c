# Prints the roles, and then the databases that the arguments name, or all. Passwords are left out, so that no restore
# brings an old one back. A database that cannot be dumped is marked, and does not stop the others.
#
# K8up takes this script between single quotes, so it has none.
set -eu
# These override what a tenant may have set for its database.
export PGOPTIONS="-c search_path=pg_catalog -c role=none -c statement_timeout=0"

ask() { psql --no-psqlrc --quiet --no-align --tuples-only --command="$1"; }

# --lock-wait-timeout would cover only tables, and a lock on a view or a sequence holds a dump up just as well.
end_long_waits() {
	while sleep 2 >/dev/null 2>&1; do
		ask "SELECT format(\$\$database %s: gave up after waiting 20 seconds for a lock on %s\$\$,
				datname, coalesce(relation::regclass::text, locktype))
			FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE CASE WHEN application_name = \$\$$key\$\$ AND waitstart < now() - make_interval(secs => 20)
				THEN pg_terminate_backend(pid) END" || true
	done
}

# pg_dump does not say who owns an extension.
dump() {
	ask "SELECT format(\$\$-- Extension: %I %s\$\$, extname, extowner::regrole) FROM pg_extension ORDER BY 1" &&
		PGAPPNAME=$key pg_dump --create $restrict
}

export PGDATABASE=postgres
key=$(ask "SELECT encode(uuid_send(gen_random_uuid()), \$\$hex\$\$)")
restrict=
if pg_dump --help | grep -q -e --restrict-key; then restrict=--restrict-key=$key; fi
if [ $# -gt 0 ]; then
	names=$(printf "%s\n" "$@")
else
	names=$(ask "SELECT datname FROM pg_database
		WHERE datallowconn AND NOT starts_with(datname, \$\$croft_\$\$) ORDER BY 1")
fi

globals=$(pg_dumpall --globals-only --no-role-passwords)
printf "%s\n" "${globals%-- PostgreSQL database cluster dump complete*}"
printf "%s\n" "$names" | {
	dumped= failed=
	while IFS= read -r PGDATABASE; do
		printf "%s\n" "-- Database \"$PGDATABASE\" dump"
		end_long_waits </dev/null >&2 &
		if dump </dev/null; then
			dumped="$dumped $PGDATABASE"
		else
			failed="$failed $PGDATABASE"
			printf "\n%s\n%s\n" "\\unrestrict $key" "-- The dump of this database failed."
		fi
		kill $!
	done
	printf "%s\n" "-- Dumped:$dumped" "-- Failed:$failed" "--" "-- PostgreSQL database cluster dump complete" "--" ""
}

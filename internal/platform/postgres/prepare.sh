#!/bin/sh
# Makes PGDATA ready for the server to start, whatever ended the last one.
set -eu

if [ ! -e "$PGDATA" ]; then
	# Made beside its place and then moved, so that an interrupted initdb is never taken for a database.
	rm -rf "$PGDATA.new"
	initdb --pgdata="$PGDATA.new" --username=postgres --auth=reject --encoding=UTF8 --locale=C --no-instructions >/dev/null
	mv "$PGDATA.new" "$PGDATA"
fi

printf 'operator "%s" postgres\noperator root postgres\n' "$(id -un)" >"$PGDATA/pg_ident.conf"

# The last server is gone, but the process id in its lock files may be someone else's by now. PostgreSQL still
# refuses to start while any process holds the old shared memory.
rm -f "$PGDATA/postmaster.pid" "$PGHOST"/.s.PGSQL.*

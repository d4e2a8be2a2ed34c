#!/bin/sh
# Runs the SQL on standard input in the database $1, as the superuser.

# A database's owner can give it settings for every session. These outrank them, so that no name leads to its code.
PGOPTIONS='-c search_path=pg_catalog,pg_temp -c role=none -c local_preload_libraries='
PGOPTIONS="$PGOPTIONS -c default_transaction_read_only=off -c statement_timeout=0 -c lock_timeout=5s"
export PGOPTIONS

# A database that cannot be entered, or an extension that this build lacks, must not stop the other tenants.
psql --no-psqlrc --quiet --dbname="$1" || true

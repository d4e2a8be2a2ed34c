#!/bin/sh
# Gitea writes to its settings, so it gets a copy of the read-only file.
set -eu
mkdir -p "$HOME" "$GITEA_WORK_DIR/custom/conf"
cat /etc/gitea/app.ini >"$GITEA_WORK_DIR/custom/conf/app.ini"
exec "$@"

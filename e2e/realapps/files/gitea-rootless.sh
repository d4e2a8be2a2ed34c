#!/bin/sh
# As in Gitea's rootless image, each variable GITEA__section__KEY is a setting in /etc/gitea/app.ini, and without
# arguments the server starts. This image has no bash for git's hooks.
set -eu
mkdir -p "$HOME" "$GITEA_WORK_DIR/custom/conf"
ln -sf /etc/gitea/app.ini "$GITEA_WORK_DIR/custom/conf/app.ini"
awk 'BEGIN {
	print "[repository]\nSCRIPT_TYPE = sh\n[server]\nSTART_SSH_SERVER = true"
	for (name in ENVIRON) {
		if (split(name, parts, "__") == 3 && parts[1] == "GITEA") {
			gsub(/_0X2E_/, ".", parts[2])
			print "[" tolower(parts[2]) "]\n" parts[3] " = " ENVIRON[name]
		}
	}
}' >/etc/gitea/app.ini
[ $# -gt 0 ] || set -- gitea web
exec "$@"

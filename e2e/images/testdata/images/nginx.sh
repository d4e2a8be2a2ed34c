#!/bin/sh
# Like many images, this one starts as root and hands its folders to the user that it drops to.
set -eu
mkdir -p /srv/uploads
chown nginx:nginx /srv/uploads
exec "$@"

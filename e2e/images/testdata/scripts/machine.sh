#!/bin/sh
# Gives a new mount namespace the account files in the folder $1, and a /dev/net/tun with the mode $2. It then holds
# the namespace until its input ends.
set -eu

for file in passwd group subuid subgid; do
	mount --bind "$1/$file" "/etc/$file"
done
mount -t tmpfs -o mode=755 tmpfs /dev/net
mknod -m "$2" /dev/net/tun c 10 200

echo ready
exec cat

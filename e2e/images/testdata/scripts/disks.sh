#!/bin/sh
# Gives the machine in the folder $1 what a server's tests change: a /mnt that passes mounts on, an /etc of its own, and
# in place of /dev/full a device of zeros that only the group 44 may open.
set -eu

mount -t tmpfs -o mode=755 tmpfs /mnt
mount --make-shared /mnt
mkdir /mnt/.etc /mnt/.work
mount -t overlay -o lowerdir=/etc,upperdir=/mnt/.etc,workdir=/mnt/.work overlay /etc
for file in passwd group subuid subgid; do
	mount --bind "$1/$file" "/etc/$file"
done
rm -f /etc/resolv.conf
touch /etc/resolv.conf

mknod -m 660 /mnt/.device c 1 5
chgrp 44 /mnt/.device
mount --bind /mnt/.device /dev/full

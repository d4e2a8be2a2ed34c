# Becomes systemd, on a copy of the machine's files that lasts as long as the host does. It is PID 1 of fresh PID and
# mount namespaces. Arguments: a script to run in the copy before its first boot, and the host's folder.
set -eu
disk=/run/disk root=/run/disk/root
mount --make-rprivate /
# /proc is still the host's, so this is the id by which the host's commands find systemd.
read -r pid _ </proc/self/stat
echo "$pid" >/run/booted.pid
first=
[ -d $disk ] || first=$1
mkdir -p $disk/upper $disk/work $root
mount -t overlay -o lowerdir=/,upperdir=$disk/upper,workdir=$disk/work overlay $root
for folder in dev run tmp; do
	mount -t tmpfs -o mode=755 tmpfs $root/$folder
done
chmod 1777 $root/tmp
# Images cannot be unpacked on an overlay, and the tests read and write these folders from outside.
for folder in home srv var/lib/croft; do
	mkdir -p "$2/$folder" $root/$folder
	mount --bind "$2/$folder" $root/$folder
done

# It gets no disk, no console, and no setting of the kernel but its own network's.
for device in null zero full random urandom tty; do
	touch $root/dev/$device
	mount --bind /dev/$device $root/dev/$device
done
mkdir $root/dev/pts $root/dev/shm $root/dev/net
# As on a machine without udev, only root may open it.
mknod -m 600 $root/dev/net/tun c 10 200
mount -t devpts -o newinstance,ptmxmode=666 devpts $root/dev/pts
ln -s pts/ptmx $root/dev/ptmx
ln -s /proc/self/fd/0 $root/dev/stdin
mount -t proc proc $root/proc
mount --bind -o ro $root/proc/sys $root/proc/sys
mount --bind /proc/sys/net $root/proc/sys/net
mount -t sysfs -o ro sysfs $root/sys
# The kernel lets a user namespace mount a /proc of its own only if the machine has one with nothing mounted over it.
mkdir -m 700 $root/dev/.whole $root/dev/.whole/proc
mount -t proc proc $root/dev/.whole/proc

cd $root
pivot_root . mnt
umount --lazy /mnt
# systemd does this itself, except in a container.
mount --make-rshared /
if [ "$first" ]; then
	# None of the machine's own services starts.
	rm -rf /etc/systemd/system/* /etc/rc?.d/* /etc/fstab /.dockerenv
	hostname >/etc/hostname
	echo "127.0.0.1 localhost $(hostname)" >/etc/hosts
	sh -euc "$first"
fi
exec unshare --cgroup sh -euc '
	mount -t cgroup2 cgroup2 /sys/fs/cgroup
	exec setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-sys_boot,-mknod,-syslog,-audit_control,-audit_read \
		env -i container=lab /lib/systemd/systemd --unit=multi-user.target'

# Becomes systemd, on a copy of the machine's files that lasts as long as the host does. It is PID 1 of fresh PID and
# mount namespaces. Argument: a script to run in the copy before its first boot.
set -eu
disk=/run/disk root=/run/disk/root
mount --make-rprivate /
first=
[ -d $disk ] || first=$1
mkdir -p $disk/upper $disk/work $root
mount -t overlay -o lowerdir=/,upperdir=$disk/upper,workdir=$disk/work overlay $root
for folder in dev run tmp; do
	mount -t tmpfs -o mode=755 tmpfs $root/$folder
done
chmod 1777 $root/tmp

# It gets no disk, no console, and no setting of the kernel but its own network's.
for device in null zero full random urandom tty; do
	touch $root/dev/$device
	mount --bind /dev/$device $root/dev/$device
done
mkdir $root/dev/pts $root/dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts $root/dev/pts
ln -s pts/ptmx $root/dev/ptmx
ln -s /proc/self/fd/0 $root/dev/stdin
mount -t proc proc $root/proc
mount --bind -o ro $root/proc/sys $root/proc/sys
mount --bind /proc/sys/net $root/proc/sys/net
mount -t sysfs -o ro sysfs $root/sys

cd $root
pivot_root . mnt
umount --lazy /mnt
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

# PID 1 of a host, in fresh namespaces. Arguments: its name, its folder, and the cgroup hierarchies as NAME=OPTIONS.
set -eu
name=$1 dir=$2
shift 2

echo "$name" >/proc/sys/kernel/hostname
ip link set lo up
# This comes first, because mount keeps notes in /run.
mount --no-mtab -t tmpfs tmpfs /run

# The machine's sysfs describes the machine's network and cgroups.
mount -t sysfs sysfs /sys
mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
for hierarchy; do
	point=/sys/fs/cgroup/${hierarchy%%=*} options=${hierarchy#*=}
	mkdir "$point"
	if [ -n "$options" ]; then
		mount -t cgroup -o "$options" cgroup "$point"
	else
		mount -t cgroup2 cgroup2 "$point"
	fi
done

# cover FILE TEXT hides a file behind one of the host's own.
cover() {
	printf '%s\n' "$2" >"$dir/covers/${1##*/}"
	mount --bind "$dir/covers/${1##*/}" "$1"
}
mkdir -p "$dir/covers" "$dir/var/lib" "$dir/var/log"
cover /etc/resolv.conf 'nameserver 127.0.0.1'
cover /etc/hosts "$LAB_HOSTS"
mount --bind "$dir/var/lib" /var/lib
mount --bind "$dir/var/log" /var/log

# These settings belong to the whole machine. Nothing in here may write them, and the kubelet sees what it insists on.
for folder in /proc/sys/fs /proc/sys/kernel /proc/sys/vm; do
	mount --bind -o ro "$folder" "$folder"
done
cover /proc/sys/kernel/keys/root_maxbytes 25000000
cover /proc/sys/kernel/keys/root_maxkeys 1000000
cover /proc/sys/kernel/panic 10
cover /proc/sys/kernel/panic_on_oops 1
cover /proc/sys/vm/overcommit_memory 1
cover /proc/sys/vm/panic_on_oom 0

# Volumes need shared mounts. unshare made these private first, so none is shared with the machine.
mount --make-rshared /

echo ready
# The shell reaps orphans while it waits. Its input ends when the lab's owner does, and the host ends with it.
cat >/dev/null
exit 0

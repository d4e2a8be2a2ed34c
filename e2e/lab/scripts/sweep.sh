# Waits for its input to end, as it does however the lab's owner ends, and removes what the kernel does not.
# Arguments: the lab's folder, then its cgroups.
set -u
dir=$1
shift
cat >/dev/null

# A cgroup cannot be removed until its last process is gone.
tries=600
for cgroup; do
	while [ -d "$cgroup" ] && ! find "$cgroup" -depth -type d -delete 2>/dev/null; do
		tries=$((tries - 1))
		if [ "$tries" -eq 0 ]; then
			echo "$cgroup is still in use"
			exit 1
		fi
		sleep 0.1
	done
done
rm -rf --one-file-system "$dir"

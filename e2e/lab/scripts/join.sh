# Runs its arguments in the cgroups that LAB_CGROUPS lists, one on each line.
set -eu
IFS='
'
for cgroup in $LAB_CGROUPS; do
	echo 0 >"$cgroup/cgroup.procs"
done
unset LAB_CGROUPS
exec "$@"

# Waits for the supervisor to die, and then runs "$@" to end what it left. Each line of input is the current list of
# process groups. This is a shell so that waiting costs no memory to speak of.
trap '' HUP INT TERM
groups=
while read -r line; do
	groups=$line
done
[ "$groups" = dismissed ] && exit
# shellcheck disable=SC2086 # one argument per group
exec "$@" $groups

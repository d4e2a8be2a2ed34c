# runc runs this once a container has its namespaces, and starts the program only if it succeeds. It passes the
# container's state to the engine through the pipe $1, and reads from the pipe $2 a line that is empty, or an error.
read -r state
printf '%s\n' "$state" >"$1"
read -r failure <"$2"
if [ -n "$failure" ]; then
	printf '%s\n' "$failure" >&2
	exit 1
fi

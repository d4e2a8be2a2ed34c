# Runs a command in the namespaces of the process that is named first, and in the same working folder.
pid=$1
shift
exec nsenter --target "$pid" --all --wdns="$PWD" -- "$@"

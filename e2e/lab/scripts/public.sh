# Connects a host to the public side. Argument: its address there.
set -eu
ip address add "$1/24" dev public
ip link set public up

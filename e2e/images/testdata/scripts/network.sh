#!/bin/sh
# Runs a command as the child of a new PID namespace's first process, in a network that looks like a laptop's and has
# no way out: the default route leads into a cable whose other end has no address.
set -eu

ip link set lo up
ip link add outside type veth peer name nowhere
ip address add 192.0.2.10/24 dev outside
ip link set nowhere up
ip link set outside up
ip route add default via 192.0.2.1

# The shell stays, to collect the processes that lose their parent.
"$@"
exit

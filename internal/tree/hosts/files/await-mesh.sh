# shellcheck shell=bash
# Waits until an interface is up and has an address. Arguments: the two.
set -eu

echo "Waiting for the mesh: $2 on $1"
until [[ $(ip -oneline address show dev "$1" to "$2" up 2>/dev/null) ]]; do
	sleep 1
done
# By this follow-mesh.sh knows which device k3s started on.
cat "/sys/class/net/$1/ifindex" >/run/croft-mesh-index

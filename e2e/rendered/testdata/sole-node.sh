# Makes the network namespace that it runs in a machine with one public address, and loads its firewall from the node's
# folder, which is the working directory. It prints what install.sh says, and what a stranger then finds.
set -euo pipefail

unshare --net sleep 600 >/dev/null 2>&1 &
stranger=$!
trap 'kill $stranger' EXIT
until [[ $(readlink "/proc/$stranger/ns/net") != "$(readlink /proc/self/ns/net)" ]]; do sleep 0.1; done
outside() { nsenter --net --target "$stranger" "$@"; }

ip link add eth0 up type veth peer name eth0 netns "$stranger"
outside ip link set eth0 up
outside ip address add 203.0.113.1/24 dev eth0
outside ip address add 10.42.200.1/32 dev eth0
bash install.sh firewall 2>&1 || true

ip address add 203.0.113.10/24 dev eth0
ip route add default via 203.0.113.1
bash install.sh firewall | nft --file /dev/stdin

# Nothing listens, so a port that the firewall leaves open refuses the connection.
probe() {
	local status=0
	outside ip route replace 203.0.113.10 dev eth0 src "$1"
	outside timeout "$3" bash -c ": </dev/tcp/203.0.113.10/$2" 2>/dev/null || status=$?
	if ((status == 124)); then echo "$1 to $2: dropped"; else echo "$1 to $2: admitted"; fi
}
probe 203.0.113.1 443 60
for port in 6443 8082; do probe 203.0.113.1 $port 1; done
probe 10.42.200.1 22 60
probe 10.42.200.1 443 1

# Readies a node's network as its owner and flannel would.
# Arguments: its mesh address, its tunnel's address and MAC, and the cluster's ranges for pods and for Services.
set -eu
mesh=$1 tunnel=$2 mac=$3 pods=$4 services=$5

ip address add "$mesh/24" dev mesh
ip link set mesh up
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables

# With no default route, a socket could not even address a Service for kube-proxy to translate.
ip route add "$services" dev mesh

ip link add flannel.1 address "$mac" type vxlan id 1 dstport 8472 local "$mesh" dev mesh nolearning
ip address add "$tunnel/32" dev flannel.1
ip link set flannel.1 up
iptables -t nat -A POSTROUTING -s "$pods" ! -d "$pods" -j MASQUERADE

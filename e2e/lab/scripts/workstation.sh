# Makes the mesh. Arguments: the workstation's address and the forge's, then the cable to each node.
set -eu
ip link add mesh type bridge
ip address add "$1/24" dev mesh
ip address add "$2/24" dev mesh
ip link set mesh up
shift 2
for cable; do
	ip link set "$cable" master mesh up
done

# Routes another node's pods through the tunnel. Arguments: that node's mesh address, and its tunnel's address and MAC.
set -eu
mesh=$1 tunnel=$2 mac=$3

bridge fdb add "$mac" dev flannel.1 dst "$mesh"
ip neighbour add "$tunnel" dev flannel.1 lladdr "$mac" nud permanent
ip route add "$tunnel/24" dev flannel.1 via "$tunnel" onlink

# Connects a machine to its LAN. Arguments: its address and its router's.
set -eu
ip address replace "$1/24" dev mesh
ip link set mesh up
ip route replace default via "$2"

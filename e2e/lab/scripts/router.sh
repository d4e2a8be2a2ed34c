# Makes a host a home's router. Arguments: its address on the LAN, and that of the machine to which it forwards.
set -eu
ip address add "$1/24" dev mesh
ip link set mesh up
echo 1 >/proc/sys/net/ipv4/ip_forward
iptables -t nat -A POSTROUTING -o public -j MASQUERADE
iptables -t nat -A PREROUTING -i public -p tcp -m multiport --dports 80,443 -j DNAT --to-destination "$2"

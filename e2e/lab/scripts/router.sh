# Makes a host a home's router. Arguments: its address on the LAN, that of the machine to which it forwards, and any
# options of iptables that choose what is forwarded.
set -eu
own=$1 machine=$2
shift 2
ip address add "$own/24" dev mesh
ip link set mesh up
echo 1 >/proc/sys/net/ipv4/ip_forward
iptables -t nat -A POSTROUTING -o public -j MASQUERADE
iptables -t nat -A PREROUTING -i public "$@" -j DNAT --to-destination "$machine"

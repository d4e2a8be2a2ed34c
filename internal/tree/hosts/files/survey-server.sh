# shellcheck shell=bash
# Prints what the files of a machine that runs croft serve need to know of it, as lines of NAME=VALUE. It runs after
# survey.sh, with the variables of node.conf and values.conf that it uses in its environment.
set -euo pipefail

fail() {
	echo "$*" >&2
	exit 1
}

# Adds the ports of the tunnel that has an address, if one has. Closing them would cut whoever comes through it.
spare_tunnel() {
	local known=$MESH_PORTS
	MESH_INTERFACE=$(interface_with "$1") MESH_PORTS=$GIVEN_PORTS
	[[ ! $MESH_INTERFACE ]] || survey_mesh_ports
	MESH_PORTS=$(tr , '\n' <<<"$known,$MESH_PORTS" | port_list)
}

GIVEN_PORTS=$MESH_PORTS FROM_MESH=
found=$(interface_with "$MESH_IP")
[[ $found ]] ||
	fail "no interface has $MESH_IP; check that this machine is $NODE and on its network, and behind NAT give its local" \
		"address as nodes.$NODE.bind in croft.yaml"
[[ ${MESH_INTERFACE:=$found} == "$found" ]] ||
	fail "$MESH_IP is on $found, and croft.yaml says $MESH_INTERFACE; correct mesh.interface, or leave it out"
survey_edge
if [[ $SHARED_ADDRESS != true ]]; then
	FROM_MESH="iifname \"$found\""
	survey_mesh_subnet
fi
survey_ssh
spare_tunnel "$MESH_IP"
read -r _ _ reached_at _ <<<"$(ssh_connection)"
[[ ! $reached_at =~ ^[0-9a-f.:]+$ ]] || spare_tunnel "$reached_at"
check_ports_are_free "$HOST_APP_PORTS" "gives an app on the host's network"
check_ports_are_free "$OPEN_PORTS" publishes

for name in EDGE_FAMILY FROM_MESH MESH_PORTS OPERATOR_IP SSH_PORTS; do
	echo "$name=${!name}"
done

# shellcheck shell=bash disable=SC2034 # the files that install.sh fills in use the variables
# The part of install.sh that looks at the machine, and changes nothing.

interface_with() {
	ip -oneline address show to "$1" | awk 'NR == 1 { print $2 }'
}

# Prints wireguard or tun, or nothing for a link that is no tunnel.
tunnel_kind() {
	ip -details link show dev "$1" | awk '$1 == "wireguard" || $1 == "tun" { print $1 }'
}

# Joins the ports on its input by commas.
port_list() {
	awk '/^[1-9][0-9]*$/' | sort --numeric-sort --unique | paste --serial --delimiters=,
}

# Sets EDGE_FAMILY, and EDGE_INTERFACE if the node has a public address.
survey_edge() {
	EDGE_FAMILY=ip EDGE_INTERFACE=
	[[ $EDGE_IP ]] || return 0
	[[ $EDGE_IP != *:* ]] || EDGE_FAMILY=ip6
	EDGE_INTERFACE=$(interface_with "$EDGE_IP")
	[[ $EDGE_INTERFACE ]] ||
		fail "no interface has $EDGE_IP, so the edge could not bind it; behind NAT, give the local address as nodes.$NODE.bind in croft.yaml"
}

# Sets MESH_INTERFACE, FROM_MESH to the rule that recognises the mesh, and TRUSTED to its name for people.
survey_mesh() {
	[[ $MESH_IP$SERVER_IP != *:* ]] ||
		fail "the pod network is IPv4, and k3s needs the nodes' addresses to match; give the mesh's IPv4 addresses in croft.yaml"
	local found
	found=$(interface_with "$MESH_IP")
	[[ $found || $MESH_IP != "$EDGE_IP" ]] ||
		fail "no interface has $MESH_IP; check that this machine is $NODE, and behind NAT give its local address as nodes.$NODE.bind in croft.yaml"
	[[ $found ]] || fail "no interface has $MESH_IP, the mesh address of $NODE; check that this is that machine, and that the mesh is up"
	[[ ${MESH_INTERFACE:=$found} == "$found" ]] ||
		fail "$MESH_IP is on $found, and croft.yaml says $MESH_INTERFACE; correct mesh.interface, or leave it out"
	FROM_MESH="iifname \"$found\"" MESH_SUBNET='' TRUSTED=$found
}

# Strangers reach a shared address, and a router may make them look like neighbours. Only the other nodes are trusted.
survey_shared_address() {
	TRUSTED=$PEER_IPS
	if [[ $PEER_IPS ]]; then FROM_MESH+=" ip saddr { $PEER_IPS }"; else FROM_MESH=; fi
}

# If that interface faces the internet as well, as on a plain LAN, only MESH_SUBNET on it counts as the mesh.
survey_mesh_subnet() {
	[[ ! $(tunnel_kind "$MESH_INTERFACE") ]] || return 0
	local defaults
	defaults=$(ip -4 -oneline route show default; ip -6 -oneline route show default)
	[[ $MESH_INTERFACE == "$EDGE_INTERFACE" || $defaults == *" dev $MESH_INTERFACE "* ]] || return 0
	[[ $MESH_IP =~ ^(10|192\.168|172\.(1[6-9]|2[0-9]|3[01])|100\.(6[4-9]|[7-9][0-9]|1[01][0-9]|12[0-7]))\. ]] ||
		fail "$MESH_IP is no private address, and $MESH_INTERFACE faces the internet; give nodes.$NODE.mesh an address on a mesh"
	MESH_SUBNET=$(ip -4 route show dev "$MESH_INTERFACE" scope link match "$MESH_IP" | awk '$1 != "default" { last = $1 } END { print last }')
	FROM_MESH+=" ip saddr ${MESH_SUBNET:=$MESH_IP}"
	TRUSTED=$MESH_SUBNET
}

# Sets MESH_PORTS, unless croft.yaml did. A mesh that is no tunnel has none.
survey_mesh_ports() {
	[[ ! $MESH_PORTS ]] || return 0
	local owners
	case $(tunnel_kind "$MESH_INTERFACE") in
	wireguard)
		MESH_PORTS=$(wg show "$MESH_INTERFACE" listen-port 2>/dev/null | port_list) || true
		;;
	tun)
		# The mesh's daemon is the process that holds the device open.
		owners=$(grep -rlsxF "iff:"$'\t'"$MESH_INTERFACE" /proc/[0-9]*/fdinfo | cut -d/ -f3 | paste --serial --delimiters='|') || true
		MESH_PORTS=$(ss --no-header --numeric --listening --processes --udp |
			awk -v owned="pid=(${owners:-none})," '$0 ~ owned && sub(/^(0\.0\.0\.0|\*|\[::\]):/, "", $4) { print $4 }' | port_list)
		;;
	*) return 0 ;;
	esac
	[[ $MESH_PORTS ]] || fail "cannot tell which port the mesh on $MESH_INTERFACE uses; give it as mesh.port in croft.yaml, or for WireGuard and NetBird install wireguard-tools"
}

# Prints SSH_CONNECTION. sudo and su drop it, but the processes above them still have it.
ssh_connection() {
	local pid=$$ variable
	while ((pid > 1)); do
		if variable=$(grep -zsm1 '^SSH_CONNECTION=' "/proc/$pid/environ" | tr -d '\0'); then
			echo "${variable#*=}"
			return
		fi
		pid=$(awk '$1 == "PPid:" { print $2 }' "/proc/$pid/status")
	done
}

# Prints each place where SSH listens, or will after a restart, as ADDRESS:PORT.
ssh_listeners() {
	ss --no-header --numeric --listening --processes --tcp | awk '/\("(sshd|dropbear)",/ { print $4 }'
	sshd -T 2>/dev/null | awk '$1 == "listenaddress" { print $2 }' || true
	# With socket activation it is systemd that listens, and sshd_config need not agree.
	local socket
	for socket in ssh.socket sshd.socket; do
		if systemctl is-active --quiet "$socket" 2>/dev/null; then
			systemctl show --property=Listen --value "$socket" | awk '{ print $1 }'
		fi
	done
}

# Sets SSH_PORTS, and if this runs over SSH, that connection's OPERATOR_IP and SSH_PORT.
survey_ssh() {
	read -r OPERATOR_IP _ _ SSH_PORT <<<"$(ssh_connection)"
	OPERATOR_IP=${OPERATOR_IP%\%*} # a link-local address's zone
	[[ $OPERATOR_IP =~ ^[0-9a-f.:]+$ ]] || OPERATOR_IP=
	# What sshd has on loopback is a forwarded port or display.
	SSH_PORTS=$({ ssh_listeners; echo "$SSH_PORT"; } | awk -F: '!/^(127\.|\[::1\])/ { print $NF }' | port_list)
	: "${SSH_PORTS:=22}"
}

survey() {
	survey_mesh
	survey_edge
	if [[ $SHARED_ADDRESS == true ]]; then survey_shared_address; else survey_mesh_subnet; fi
	survey_mesh_ports
	survey_ssh
	# The firewall judges the ports of an app on the host's network before it admits SSH and the mesh.
	check_ports_are_free "$HOST_APP_PORTS" "gives an app on the host's network"
	check_ports_are_free "$OPEN_PORTS" publishes
}

# check_ports_are_free PORTS VERB
# croft.yaml does not say where SSH and the mesh really listen, and an app's port would take their place.
check_ports_are_free() {
	local port
	for port in $1; do
		[[ $port != */tcp || ",$SSH_PORTS," != *",${port%/*},"* ]] ||
			fail "croft.yaml $2 $port, where SSH listens on this machine; give one of them another port"
		[[ $port != */udp || ",$MESH_PORTS," != *",${port%/*},"* ]] ||
			fail "croft.yaml $2 $port, which the mesh uses on this machine; give one of them another port"
	done
}

# Succeeds if one of this machine's name servers is an app that runs on it. resolvers.sh has listed them.
resolves_through_own_app() {
	[[ $SERVES_DNS == true ]] && grep -qsxF "nameserver $MESH_IP" /etc/rancher/k3s/resolv.conf
}

# Sets FAMILY, and K3S_FILE and K3S_SHA256 for this processor.
survey_system() {
	# shellcheck source=/dev/null
	case $(. /etc/os-release && echo " ${ID:-} ${ID_LIKE:-} ") in
	*" debian "* | *" ubuntu "*) FAMILY=debian ;;
	" fedora "*) FAMILY=fedora ;;
	*) fail "this script knows only Debian, Ubuntu and Fedora; croft's docs/hosts.md says what to set up by hand" ;;
	esac
	[[ -d /run/systemd/system ]] || fail "systemd is not running, and the node's services need it"
	case $(uname -m) in
	x86_64) K3S_FILE=k3s K3S_SHA256=$K3S_SHA256_AMD64 ;;
	aarch64) K3S_FILE=k3s-arm64 K3S_SHA256=$K3S_SHA256_ARM64 ;;
	*) fail "k3s is pinned only for x86_64 and aarch64, and this is $(uname -m)" ;;
	esac
}

check_k3s_is_crofts() {
	local file
	for file in "$K3S_CONFIG" "$UNITS"/k3s{,-agent}.service; do
		[[ ! -e $file ]] || grep -q '^# Generated by croft' "$file" ||
			fail "$file is not croft's; move it away, and put any settings that you need in $K3S_CONFIG.d/"
	done
}

# Prints the value that the last run gave a setting of k3s's, if any.
installed_setting() {
	[[ ! -e $K3S_CONFIG ]] || awk -v key="$1:" '$1 == key { gsub(/"/, "", $2); print $2 }' "$K3S_CONFIG"
}

# Refuses to spoil a k3s that is there already.
check_installed_k3s() {
	check_k3s_is_crofts
	local file name version
	for file in "$UNITS"/k3s{,-agent}.service; do
		[[ ! -e $file || $file == "$UNITS/$K3S_UNIT" ]] ||
			fail "this machine has ${file##*/}, and croft.yaml makes it the $ROLE; a node cannot change its role in place," \
				"so first take it out of its cluster with: sudo bash $SCRIPT reset"
	done
	if [[ -e $K3S_CONFIG ]]; then
		name=$(installed_setting node-name)
		[[ $name == "$NODE" ]] ||
			fail "this machine is the node $name, and its volumes would not follow it to $NODE; to rename it anyway, remove $K3S_CONFIG"
	fi
	version=$("$K3S" --version 2>/dev/null | awk 'NR == 1 { print $3 }') || true
	printf '%s\n' "$version" "$K3S_VERSION" | sort --version-sort --check=quiet ||
		fail "k3s $version is installed, and cannot go back to $K3S_VERSION; render with a newer croft"
}

# An agent that cannot reach its server would wait for ever.
check_server() {
	[[ $ROLE == agent ]] || return 0
	timeout 10 bash -c ": </dev/tcp/$SERVER_IP/6443" 2>/dev/null ||
		fail "the server does not answer at $SERVER_IP:6443; install it first, and check the mesh"
}

# Sets SECRETS_ENCRYPTION for a new cluster, and for one that has it. Neither turning it on nor off is safe afterwards.
survey_encryption() {
	SECRETS_ENCRYPTION=$(installed_setting secrets-encryption)
	if [[ -e $K3S_DATA/server/cred/encryption-config.json ]] || [[ ! -e $K3S_CONFIG && ! -e $K3S_DATA/server/db ]]; then
		SECRETS_ENCRYPTION=true
	fi
}

# Sets PODS_HAVE_SEARCH_DOMAINS if k3s has been passing the machine's on to its pods.
survey_search_domains() {
	PODS_HAVE_SEARCH_DOMAINS=
	[[ -e $K3S_CONFIG && ! $(installed_setting resolv-conf) ]] || return 0
	! grep -Eqs '^(search|domain)[[:space:]]+[^.[:space:]]' /etc/resolv.conf || PODS_HAVE_SEARCH_DOMAINS=true
}

# k3s would write another token to its passwd file and not to its datastore, and refuse the next start over that.
check_servers_token() {
	[[ $ROLE == server ]] || return 0
	local passwd=$K3S_DATA/server/cred/passwd known
	known=$(installed_setting agent-token)
	[[ ! -e $passwd ]] || known=$(awk -F, '$2 == "node" { print $1 }' "$passwd")
	[[ ${known:-$AGENT_TOKEN} == "$AGENT_TOKEN" ]] ||
		fail "k3s/agent-token is not the one that this cluster was made with, and with another k3s would fail at its" \
			"second restart, so nothing was changed. Put the old one back, as croft's docs/hosts.md says under" \
			"\"The agent token\". Only to start a new cluster here, run: sudo bash $SCRIPT reset"
}

# ask_server PATH CURL_OPTION...
ask_server() {
	curl --silent --noproxy '*' --max-time 10 "${@:2}" --url "https://$SERVER_IP:6443$1"
}

# A running agent goes on trusting the server that it joined, so without this a run would seem to succeed.
check_same_cluster() {
	local trusted=$K3S_DATA/agent/server-ca.crt offered
	[[ $ROLE == agent && -e $trusted ]] || return 0
	! ask_server /cacerts --fail --cacert "$trusted" >/dev/null || return 0
	offered=$(ask_server /cacerts --fail --insecure) ||
		fail "the server at $SERVER_IP:6443 does not say which cluster it is; check that k3s runs there"
	# The authority may be the same, and only the server's certificate out of date.
	[[ $offered == "$(<"$trusted")" ]] ||
		fail "this machine is a node of another cluster than the one at $SERVER_IP, as after the loss of a server." \
			"To join the new one, run this, which keeps the volumes' data, and install again: sudo bash $SCRIPT reset"
}

# An agent with a token that its server refuses would never start again.
check_agents_token() {
	[[ $ROLE == agent ]] || return 0
	local installed status trusted=$K3S_DATA/agent/server-ca.crt authority
	installed=$(installed_setting token)
	[[ $installed != "$AGENT_TOKEN" || ! -e $trusted ]] || return 0
	# Like k3s, a machine that has not joined takes the server's word for its authority.
	authority=$(mktemp)
	cat "$trusted" >"$authority" 2>/dev/null || ask_server /cacerts --fail --insecure >"$authority" || true
	status=$(ask_server /v1-k3s/config --output /dev/null --write-out '%{http_code}' --config - \
		--cacert "$authority" <<<"user = node:$AGENT_TOKEN") || true
	rm "$authority"
	if [[ $status == 40[13] ]]; then
		fail "the server refuses this k3s/agent-token, so k3s is left as it was. Put back the one that the cluster" \
			"was made with, as croft's docs/hosts.md says under \"The agent token\""
	fi
	[[ $status == 200 || ${installed:-$AGENT_TOKEN} == "$AGENT_TOKEN" ]] ||
		fail "k3s/agent-token has changed, and the server at $SERVER_IP:6443 does not confirm the new one;" \
			"check that k3s runs there"
}

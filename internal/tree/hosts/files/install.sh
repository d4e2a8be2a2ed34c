# shellcheck shell=bash source-path=SCRIPTDIR
# Makes this machine the node that node.conf describes. It can be run again, and restarts k3s only for a change.
#
#   sudo bash install.sh             install or update
#   sudo bash install.sh firewall    print the rules that it would load, and change nothing
#   sudo bash install.sh reset       take the machine out of its cluster, so that it can be installed afresh
#   sudo bash install.sh uninstall   reset it, and remove k3s, the firewall and the rest of what this installed
#
# The last two ask first, unless given --yes. They keep the volumes' data, unless given --delete-volumes.
! grep -q "$(printf '\r')" "$0" || { printf '%s\n' "install.sh: these files have CRLF line ends; in their folder, run: sed -i 's/\\r\$//' *.*" >&2; exit 1; } # hides a CR
[ -n "${BASH_VERSION:-}" ] || exec bash "$0" "$@"
set -euo pipefail
umask 022
export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
SCRIPT=$0
cd "$(dirname "$0")"

K3S=/usr/local/bin/k3s
K3S_CONFIG=/etc/rancher/k3s/config.yaml
K3S_DATA=/var/lib/rancher/k3s
UNITS=/etc/systemd/system
SYSCTL=/etc/sysctl.d/90-croft.conf
JAIL=/etc/fail2ban/jail.d/croft.local
FAIL2BAN=/etc/fail2ban/fail2ban.d/croft.local
APPLIED=/var/lib/croft/applied

step() { echo "==> $*" >&2; }

fail() {
	echo "install.sh: $*" >&2
	exit 1
}

load_values() {
	local render="run croft render with your key, and copy hosts/$NODE here again"
	[[ -e private/values.conf ]] || fail "private/values.conf is missing, as it is from a clone; $render"
	. ./private/values.conf
	[[ $REVISION == "$NEEDED_REVISION" ]] || fail "private/values.conf is from another render; $render"
	K3S_UNIT=k3s.service
	[[ $ROLE == server ]] || K3S_UNIT=k3s-agent.service
}

# Prints a file with each @NAME@ replaced by that variable. A line that needs an empty one is left out.
fill() {
	local line name
	while IFS= read -r line; do
		while [[ $line =~ @([A-Z][A-Z0-9_]*)@ ]]; do
			name=${BASH_REMATCH[1]}
			[[ ${!name} ]] || continue 2
			line=${line//"@$name@"/"${!name}"}
		done
		printf '%s\n' "$line"
	done <"$1"
}

# Gives a finished file its name, and the SELinux label that goes with that.
commit() {
	mv "$1.new" "$1"
	! command -v restorecon >/dev/null || restorecon "$1"
}

# put SOURCE TARGET [MODE]
put() {
	install -D --mode="${3:-644}" /dev/null "$2.new"
	fill "$1" >"$2.new"
	commit "$2"
}

explain_failure() {
	local log
	log=$(journalctl --unit "$1" --since=-11min --output=cat 2>/dev/null) || true
	case $log in
	*"cred/passwd newer than datastore"*)
		fail "$1 did not start, because it was once given another k3s/agent-token; croft's docs/hosts.md has the" \
			"way back, under \"The agent token\""
		;;
	*"Node password rejected"*)
		fail "$1 did not start, because the cluster knows an earlier machine as $NODE; run this on your own" \
			"machine, and install again: kubectl delete node $NODE"
		;;
	esac
	fail "$1 did not start; see why with: journalctl --unit $1"
}

# run UNIT FILE... enables and starts a unit, and restarts it if it last started with other files. That is noted only
# afterwards, so an interrupted run is made up for.
run() {
	local unit=$1 action=start sums
	shift
	sums=$(sha256sum "$@")
	[[ $sums == "$(cat "$APPLIED/$unit" 2>/dev/null)" ]] || action=restart
	systemctl daemon-reload
	systemctl enable --quiet "$unit"
	timeout 600 systemctl "$action" "$unit" || explain_failure "$unit"
	install -d --mode=700 "$APPLIED"
	echo "$sums" >"$APPLIED/$unit"
}

debian_packages() {
	local package packages=(ca-certificates curl fail2ban nftables openssl python3-systemd) missing=()
	[[ $NFS != true ]] || packages+=(nfs-common)
	for package in "${packages[@]}"; do
		[[ $(dpkg-query -Wf '${Status}' "$package" 2>/dev/null) == *" installed" ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	apt-get update
	# Ubuntu's needrestart could restart the mesh.
	DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
		apt-get install --yes --no-install-recommends --option DPkg::Lock::Timeout=300 "${missing[@]}"
}

fedora_packages() {
	# The package named fail2ban would bring firewalld and a mail server.
	local packages=(fail2ban-server nftables openssl python3-systemd)
	command -v curl >/dev/null || packages+=(curl)
	[[ $NFS != true ]] || packages+=(nfs-utils)
	if selinuxenabled 2>/dev/null; then
		put k3s-selinux.repo /etc/yum.repos.d/croft-k3s-selinux.repo
		packages+=(container-selinux k3s-selinux)
	fi
	rpm --query --quiet "${packages[@]}" || dnf install --assumeyes "${packages[@]}"
}

is_pinned_k3s() {
	[[ -f $1 && $(sha256sum <"$1") == "$K3S_SHA256  -" ]]
}

download_k3s() {
	is_pinned_k3s "$K3S" && return
	local url=$K3S_RELEASES/${K3S_VERSION/+/%2B}/$K3S_FILE
	curl --fail --location --silent --show-error --retry 3 --create-dirs --output "$K3S.new" --url "$url" ||
		fail "could not download $url; check the network, or put that file at $K3S yourself"
	if ! is_pinned_k3s "$K3S.new"; then
		rm "$K3S.new"
		fail "$url does not have the pinned checksum, so it was not installed; try again, and suspect a proxy if it lasts"
	fi
	chmod 755 "$K3S.new"
	commit "$K3S"
}

load_firewall() {
	mkdir -p /etc/croft/firewall.d
	fill firewall.nft | nft --check --file /dev/stdin ||
		fail "nft refuses the rules, so the firewall is as it was; check any of your own in /etc/croft/firewall.d/"
	put firewall.nft /etc/croft/firewall.nft
	put croft-firewall.service "$UNITS/croft-firewall.service"
	run croft-firewall.service "$UNITS/croft-firewall.service"
	systemctl reload croft-firewall.service
}

# Another firewall stays on, and is told to pass what the cluster needs. The ranges are k3s's for pods and Services;
# croft's table keeps out a stranger who claims them.
open_other_firewalls() {
	local port ports source sources trusts_interface=
	read -ra ports <<<"$OPEN_PORTS"
	read -ra sources <<<"$CLUSTER_NETWORKS $MESH_SUBNET"
	if [[ $SHARED_ADDRESS == true ]]; then
		for source in ${PEER_IPS//,/ }; do sources+=("$source"); done
	elif [[ ! $MESH_SUBNET ]]; then
		trusts_interface=true
	fi
	for port in ${MESH_PORTS//,/ }; do ports+=("$port/udp"); done

	if [[ $(ufw status 2>/dev/null) == "Status: active"* ]]; then
		step "Opening ufw for the cluster"
		for port in "${ports[@]}"; do ufw allow "$port" comment croft; done
		for source in "${sources[@]}"; do
			ufw allow from "$source" comment croft
			ufw route allow from "$source" comment croft
		done
		[[ ! $trusts_interface ]] || ufw allow in on "$MESH_INTERFACE" comment croft
	fi >/dev/null

	if firewall-cmd --state &>/dev/null; then
		step "Opening firewalld for the cluster"
		for port in "${ports[@]}"; do firewalld --add-port="$port"; done
		for source in "${sources[@]}"; do firewalld --zone=trusted --add-source="$source"; done
		[[ ! $trusts_interface ]] || firewalld --zone=trusted --change-interface="$MESH_INTERFACE"
	fi
}

# Changes the running rules and the kept ones. A reload would lose those that the mesh has added.
firewalld() {
	firewall-cmd --quiet "$@"
	firewall-cmd --quiet --permanent "$@"
}

allow_low_ports() {
	put sysctl.conf "$SYSCTL"
	sysctl --quiet --load "$SYSCTL"
}

forbid_low_ports() {
	[[ ! -e $SYSCTL ]] || sysctl --quiet --write net.ipv4.ip_unprivileged_port_start=1024
	rm -f "$SYSCTL"
}

install_ingress() {
	put egress.sh /etc/croft/egress.sh
	put croft-egress.service "$UNITS/croft-egress.service"
	put croft-egress.timer "$UNITS/croft-egress.timer"
	run croft-egress.timer "$UNITS/croft-egress.timer"
}

remove_ingress() {
	[[ ! -e $UNITS/croft-egress.timer ]] || systemctl disable --quiet --now croft-egress.timer
	rm -f "$UNITS"/croft-egress.{service,timer} /etc/croft/egress.sh "$TEXTFILES/croft-egress.prom"
}

start_k3s() {
	local script
	for script in await-mesh.sh follow-mesh.sh renew.sh resolvers.sh; do put $script /etc/croft/$script; done
	put k3s.yaml "$K3S_CONFIG" 600
	put k3s.service "$UNITS/$K3S_UNIT"
	# k3s's unit does this at each start. Here its warning is seen.
	bash /etc/croft/resolvers.sh /etc/rancher/k3s/resolv.conf
	run "$K3S_UNIT" "$K3S" "$K3S_CONFIG" "$UNITS/$K3S_UNIT"
}

watch_k3s() {
	local unit
	for unit in croft-mesh.service croft-renew.service croft-renew.timer; do put $unit "$UNITS/$unit"; done
	run croft-mesh.service "$UNITS/croft-mesh.service" /etc/croft/follow-mesh.sh
	run croft-renew.timer "$UNITS/croft-renew.timer"
}

conclude() {
	echo "$NODE is running as a k3s $ROLE."
	if [[ $PODS_HAVE_SEARCH_DOMAINS ]]; then
		echo "Pods that were running here keep this machine's DNS search domains until they are made again. To do so:"
		echo "  kubectl delete pods --all-namespaces --field-selector spec.nodeName=$NODE"
		echo "A new pod finds a machine only by its full name or its address. Check those of the backups and the remotes."
	fi
	if resolves_through_own_app; then
		echo "This machine asks its own app at $MESH_IP for names, so it cannot pull that app's image while the app is down."
		echo "Give it another name server, as croft's docs/ports.md says under \"A name server\"."
	fi
	[[ $ROLE != server ]] || explain_kubeconfig
}

explain_kubeconfig() {
	local server="-p ${SSH_PORT:-${SSH_PORTS%%,*}} ${SUDO_USER:-root}@$MESH_IP" copy="sed s/127.0.0.1/$MESH_IP/"
	[[ $SHARED_ADDRESS != true ]] || copy="cat"
	cat <<-END

		To get the kubeconfig, run this on your own machine. It is an administrator's credential.

		  mkdir -p ~/.kube && export KUBECONFIG=~/.kube/croft.yaml
		  (umask 077; ssh $server '${SUDO_USER:+sudo }$copy /etc/rancher/k3s/k3s.yaml' >"\$KUBECONFIG")

		If sudo wants a password, run the part in single quotes here, and copy what it prints into that file.
	END
	[[ $SHARED_ADDRESS != true ]] || cat <<-END
		The firewall keeps Kubernetes's API closed at a shared address, so kubectl and croft need this tunnel:

		  ssh -f -N -o ExitOnForwardFailure=yes -L 6443:127.0.0.1:6443 $server

		If you reach this machine at another address than $MESH_IP, put that in both commands.
	END
	echo "Then install the other nodes, and run croft bootstrap."
}

install_node() {
	survey_system
	check_installed_k3s
	check_servers_token
	check_server
	check_same_cluster
	survey_encryption
	survey_search_domains

	step "Installing packages"
	# Debian starts fail2ban with its package, and it must know by then whom to spare.
	put fail2ban.conf "$FAIL2BAN"
	put jail.conf "$JAIL"
	"${FAMILY}_packages"
	check_agents_token

	step "Obtaining k3s $K3S_VERSION"
	download_k3s

	step "Closing all but ${TRUSTED:+$TRUSTED, }SSH on $SSH_PORTS${MESH_PORTS:+, the mesh on $MESH_PORTS}${OPEN_PORTS:+, and $OPEN_PORTS}"
	load_firewall
	open_other_firewalls

	step "Starting fail2ban"
	run fail2ban.service "$FAIL2BAN" "$JAIL"

	# node-exporter complains at every scrape if this is missing.
	mkdir -p "$TEXTFILES"
	if [[ $LOWEST_PORT ]]; then allow_low_ports; else forbid_low_ports; fi
	if [[ $INGRESS == true ]]; then install_ingress; else remove_ingress; fi

	step "Starting k3s"
	start_k3s
	watch_k3s
	conclude
}

usage() {
	fail "usage: sudo bash install.sh [firewall], or sudo bash install.sh reset|uninstall [--yes] [--delete-volumes]"
}

ACTION=${1:-install} CONFIRMED='' DELETE_VOLUMES=''
case $ACTION in
install | firewall) (($# < 2)) || usage ;;
reset | uninstall) ;;
*) usage ;;
esac
for option in "${@:2}"; do
	case $option in
	--yes) CONFIRMED=true ;;
	--delete-volumes) DELETE_VOLUMES=true ;;
	*) usage ;;
	esac
done
((EUID == 0)) || fail "this needs root; run: sudo bash $0${*:+ $*}"
. ./survey.sh
. ./node.conf
if [[ $ACTION == reset || $ACTION == uninstall ]]; then
	# These need neither the private values nor the mesh.
	. ./remove.sh
	remove_node
	exit
fi
load_values
survey
if [[ $ACTION == firewall ]]; then fill firewall.nft; else install_node; fi

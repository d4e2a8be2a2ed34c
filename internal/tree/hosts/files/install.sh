# shellcheck shell=bash source-path=SCRIPTDIR
# Makes this machine the node that node.conf describes. It can be run again, and restarts k3s only for a change.
#
#   sudo bash install.sh            install or update
#   sudo bash install.sh firewall   print the rules that it would load, and change nothing
! grep -q "$(printf '\r')" "$0" || { printf '%s\n' "install.sh: these files have CRLF line ends; in their folder, run: sed -i 's/\\r\$//' *.*" >&2; exit 1; } # hides a CR
[ -n "${BASH_VERSION:-}" ] || exec bash "$0" "$@"
set -euo pipefail
umask 022
export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
cd "$(dirname "$0")"

K3S=/usr/local/bin/k3s
K3S_CONFIG=/etc/rancher/k3s/config.yaml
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

load() {
	. ./survey.sh
	. ./node.conf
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
		while [[ $line =~ @([A-Z_]+)@ ]]; do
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

# run UNIT FILE... enables and starts a unit, and restarts it if it last started with other files. That is noted only
# afterwards, so an interrupted run is made up for.
run() {
	local unit=$1 action=start sums
	shift
	sums=$(sha256sum "$@")
	[[ $sums == "$(cat "$APPLIED/$unit" 2>/dev/null)" ]] || action=restart
	systemctl daemon-reload
	systemctl enable --quiet "$unit"
	timeout 600 systemctl "$action" "$unit" || fail "$unit did not start; see why with: journalctl --unit $unit"
	install -d --mode=700 "$APPLIED"
	echo "$sums" >"$APPLIED/$unit"
}

debian_packages() {
	local package missing=()
	for package in ca-certificates curl fail2ban nftables python3-systemd; do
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
	local packages=(fail2ban-server nftables python3-systemd)
	command -v curl >/dev/null || packages+=(curl)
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
	local port ports=() source sources=(10.42.0.0/16 10.43.0.0/16 ${MESH_SUBNET:+"$MESH_SUBNET"})
	for port in ${PUBLIC_PORTS//,/ }; do ports+=("$port/tcp"); done
	for port in ${MESH_PORTS//,/ }; do ports+=("$port/udp"); done

	if [[ $(ufw status 2>/dev/null) == "Status: active"* ]]; then
		step "Opening ufw for the cluster"
		for port in "${ports[@]}"; do ufw allow "$port" comment croft; done
		for source in "${sources[@]}"; do
			ufw allow from "$source" comment croft
			ufw route allow from "$source" comment croft
		done
		[[ $MESH_SUBNET ]] || ufw allow in on "$MESH_INTERFACE" comment croft
	fi >/dev/null

	if firewall-cmd --state &>/dev/null; then
		step "Opening firewalld for the cluster"
		for port in "${ports[@]}"; do firewalld --add-port="$port"; done
		for source in "${sources[@]}"; do firewalld --zone=trusted --add-source="$source"; done
		[[ $MESH_SUBNET ]] || firewalld --zone=trusted --change-interface="$MESH_INTERFACE"
	fi
}

# Changes the running rules and the kept ones. A reload would lose those that the mesh has added.
firewalld() {
	firewall-cmd --quiet "$@"
	firewall-cmd --quiet --permanent "$@"
}

install_ingress() {
	put sysctl.conf "$SYSCTL"
	sysctl --quiet --load "$SYSCTL"
	put egress.sh /etc/croft/egress.sh
	put croft-egress.service "$UNITS/croft-egress.service"
	put croft-egress.timer "$UNITS/croft-egress.timer"
	run croft-egress.timer "$UNITS/croft-egress.timer"
}

remove_ingress() {
	[[ ! -e $UNITS/croft-egress.timer ]] || systemctl disable --quiet --now croft-egress.timer
	[[ ! -e $SYSCTL ]] || sysctl --quiet --write net.ipv4.ip_unprivileged_port_start=1024
	rm -f "$UNITS"/croft-egress.{service,timer} /etc/croft/egress.sh "$TEXTFILES/croft-egress.prom" "$SYSCTL"
}

start_k3s() {
	put await-mesh.sh /etc/croft/await-mesh.sh
	put k3s.yaml "$K3S_CONFIG" 600
	put k3s.service "$UNITS/$K3S_UNIT"
	run "$K3S_UNIT" "$K3S" "$K3S_CONFIG" "$UNITS/$K3S_UNIT"
}

conclude() {
	echo "$NODE is running as a k3s $ROLE."
	[[ $ROLE == server ]] || return 0
	cat <<-END

		To get the kubeconfig, run this on your own machine. It is an administrator's credential.

		  mkdir -p ~/.kube && export KUBECONFIG=~/.kube/croft.yaml
		  (umask 077; ssh -p ${SSH_PORT:-${SSH_PORTS%%,*}} ${SUDO_USER:-root}@$MESH_IP '${SUDO_USER:+sudo }sed s/127.0.0.1/$MESH_IP/ /etc/rancher/k3s/k3s.yaml' >"\$KUBECONFIG")

		If sudo wants a password, run the part in single quotes here, and copy what it prints into that file.
		Then install the other nodes, and run croft bootstrap.
	END
}

install_node() {
	survey_system
	check_installed_k3s
	check_server

	step "Installing packages"
	# Debian starts fail2ban with its package, and it must know by then whom to spare.
	put fail2ban.conf "$FAIL2BAN"
	put jail.conf "$JAIL"
	"${FAMILY}_packages"

	step "Obtaining k3s $K3S_VERSION"
	download_k3s

	step "Closing all but ${MESH_SUBNET:-$MESH_INTERFACE}, SSH on $SSH_PORTS${MESH_PORTS:+, the mesh on $MESH_PORTS}${PUBLIC_PORTS:+, the edge on $PUBLIC_PORTS}"
	load_firewall
	open_other_firewalls

	step "Starting fail2ban"
	run fail2ban.service "$FAIL2BAN" "$JAIL"

	# node-exporter complains at every scrape if this is missing.
	mkdir -p "$TEXTFILES"
	if [[ $INGRESS == true ]]; then install_ingress; else remove_ingress; fi

	step "Starting k3s"
	start_k3s
	conclude
}

case $* in
"" | firewall) ;;
*) fail "usage: sudo bash install.sh [firewall]" ;;
esac
((EUID == 0)) || fail "this needs root; run: sudo bash $0"
load
survey
if (($#)); then fill firewall.nft; else install_node; fi

# shellcheck shell=bash
# The part of install.sh that resets or uninstalls a node. A run that was interrupted can be repeated.

VOLUMES=$K3S_DATA/storage
REMOTES_CACHE=/var/lib/croft/remotes
# The kubelet mounts volumes and host folders below these, so a deletion there would reach the data.
POD_FOLDERS=(/var/lib/kubelet /run/k3s)

is_server() { [[ -e $K3S_DATA/server/db ]]; }

confirm_removal() {
	echo "This stops every pod on $(uname -n), and takes it out of its cluster."
	! is_server || echo "It is the server, so that ends the cluster."
	if [[ $DELETE_VOLUMES ]]; then
		echo "It DELETES the data of every volume in $VOLUMES, any server's datastore,"
		echo "and the remotes' cache in $REMOTES_CACHE, with any files that are not uploaded yet."
	else
		echo "The volumes' data in $VOLUMES is kept."
	fi
	[[ ! $CONFIRMED ]] || return 0
	[[ -t 0 ]] || fail "nothing was changed; run this on a terminal, or add --yes"
	local answer
	read -r -p "Type yes to go on: " answer || true
	[[ $answer == yes ]] || fail "nothing was changed"
}

stop_units() {
	local unit
	for unit; do
		[[ ! -e $UNITS/$unit ]] || systemctl disable --quiet --now "$unit"
	done
}

# Prints the ids of the processes whose parent is one of those given.
children_of() {
	(($#)) || return 0
	local IFS='|'
	grep -lsE "^PPid:[[:space:]]+($*)\$" /proc/[0-9]*/status | cut -d/ -f3 || true
}

descendants_of() {
	local children
	mapfile -t children < <(children_of "$@")
	((${#children[@]})) || return 0
	printf '%s\n' "${children[@]}"
	descendants_of "${children[@]}"
}

# Pods outlive k3s, each under a shim. Their containers get half a minute to end by themselves.
stop_pods() {
	local programs shims processes deadline=$((SECONDS + 30))
	# The kernel gives real paths, and k3s's folder may be a link to another disk.
	programs=$(realpath --canonicalize-missing "$K3S_DATA/data")
	mapfile -t shims < <(find /proc/[0-9]*/exe -maxdepth 0 -lname "$programs/*/bin/containerd-shim*" 2>/dev/null |
		cut -d/ -f3)
	((${#shims[@]})) || return 0
	mapfile -t processes < <(children_of "${shims[@]}")
	kill -TERM "${processes[@]}" 2>/dev/null || true
	while [[ $(children_of "${shims[@]}") ]] && ((SECONDS < deadline)); do sleep 1; done
	mapfile -t processes < <(descendants_of "${shims[@]}")
	kill -KILL "${processes[@]}" "${shims[@]}" 2>/dev/null || true
}

# Prints the mount points that start with a prefix, the deepest first. findmnt escapes odd characters as \xNN.
mounts_at() {
	findmnt --raw --noheadings --output TARGET | awk -v prefix="$1" 'index($0, prefix) == 1' | sort --reverse
}

unmount_pods() {
	local prefix target
	for prefix in "${POD_FOLDERS[@]/%//}" /run/netns/cni-; do
		# findmnt gives real paths, and a folder may be a link to another disk.
		[[ $prefix != */ ]] || prefix=$(realpath --canonicalize-missing "$prefix")/
		while read -r target; do
			printf -v target %b "$target"
			umount "$target" 2>/dev/null || umount --lazy "$target" 2>/dev/null || true
		done < <(mounts_at "$prefix")
		target=$(mounts_at "$prefix")
		[[ ! $target ]] || fail "these are still mounted, so nothing was deleted; unmount them, and try again: $target"
	done
}

# empty FOLDER [NAME] deletes all in a folder but that name. The folder stays, since it may be a disk of its own.
empty() {
	[[ ! -d $1 ]] || find "$1/" -mindepth 1 -maxdepth 1 ! -name "${2:-}" -exec rm -rf --one-file-system {} +
}

# The datastore says which folder is which volume, and has whatever was made by hand.
set_datastore_aside() {
	is_server || return 0
	local aside
	aside=$K3S_DATA/server.croft-old-$(date --utc +%Y%m%d-%H%M%S)
	if [[ -L $K3S_DATA/server ]] || mountpoint --quiet "$K3S_DATA/server"; then
		mkdir --mode=700 "$aside"
		# The datastore goes last, so that a run that is repeated does not take its keys for an agent's leftovers.
		find "$K3S_DATA/server/" -mindepth 1 -maxdepth 1 ! -name db -exec mv --target-directory="$aside" {} +
		mv --target-directory="$aside" "$K3S_DATA/server/db"
	else
		mv --no-target-directory "$K3S_DATA/server" "$aside"
	fi
}

# The node's password stays, so that a cluster that still knows the node lets it back in.
reset_node() {
	local folder device units=(croft-renew.timer croft-mesh.service k3s.service k3s-agent.service)
	step "Stopping k3s and its pods"
	stop_units "${units[@]}"
	stop_pods
	unmount_pods

	step "Removing what it knows of the cluster"
	for device in cni0 flannel.1; do
		[[ ! -e /sys/class/net/$device ]] || ip link delete $device
	done
	set_datastore_aside
	for folder in "${POD_FOLDERS[@]}" "$K3S_DATA/server" /run/flannel /var/lib/cni; do empty "$folder"; done
	# Images that were put there by hand are the user's.
	empty "$K3S_DATA/agent" images
	rm -f /run/netns/cni-* /etc/rancher/k3s/{k3s.yaml,resolv.conf} "$TEXTFILES/croft-k3s.prom" "$K3S_CONFIG" \
		"${units[@]/#/$UNITS/}" "${units[@]/#/$APPLIED/}" "$UNITS/croft-renew.service"
}

uninstall_node() {
	step "Removing k3s, the firewall and fail2ban's jail"
	remove_ingress
	forbid_low_ports
	stop_units croft-firewall.service
	nft delete table inet croft 2>/dev/null || true
	rm -f "$UNITS/croft-firewall.service" /etc/croft/{firewall.nft,{await-mesh,follow-mesh,renew,resolvers}.sh} \
		"$JAIL" "$FAIL2BAN" "$K3S" /etc/rancher/node/password /etc/yum.repos.d/croft-k3s-selinux.repo
	rm -rf --one-file-system "$K3S_DATA/data" "$APPLIED"
	# Without a jail of its own it may not start, which is no reason to stop here.
	systemctl try-restart fail2ban.service 2>/dev/null || true
}

delete_volumes() {
	step "Deleting the volumes' data"
	empty "$VOLUMES"
	rm -rf --one-file-system "$REMOTES_CACHE"/{vfs,vfsMeta}
	rm -rf --one-file-system "$K3S_DATA"/server.croft-old-*
}

# kept PATH WHAT names a folder, unless it is missing or empty.
kept() {
	[[ ! $(ls -A "$1" 2>/dev/null) ]] || echo "  $1: $2"
}

say_what_is_kept() {
	local folder
	echo "These are kept:"
	kept "$VOLUMES" "the volumes' data, which a new cluster does not use; --delete-volumes deletes it"
	kept "$REMOTES_CACHE/vfs" "the remotes' files, in the clear, some perhaps not uploaded; --delete-volumes deletes them"
	for folder in "$K3S_DATA"/server.croft-old-*; do
		kept "$folder" "an old cluster's datastore and keys; --delete-volumes deletes them"
	done
	kept "$K3S_CONFIG.d" "your settings for k3s"
	kept /etc/croft/firewall.d "your firewall rules"
	echo "  every folder of this machine that an app mounted"
	if [[ $ACTION == reset ]]; then
		echo "  k3s's program, the node's password, the firewall and fail2ban"
		echo "To make it a node again, run: sudo bash $SCRIPT"
		return
	fi
	echo "  the packages, the logs, and what ufw or firewalld was told to pass"
	echo "croft's firewall is off, and k3s's iptables rules go at the next boot."
	echo "If the cluster lives on, run this on your own machine: kubectl delete node $NODE"
}

remove_node() {
	check_k3s_is_crofts
	confirm_removal
	reset_node
	[[ $ACTION == reset ]] || uninstall_node
	[[ ! $DELETE_VOLUMES ]] || delete_volumes
	systemctl daemon-reload
	say_what_is_kept
}

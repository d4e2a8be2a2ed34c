# shellcheck shell=bash
# Writes a resolv.conf for pods, with the machine's name servers and none of its search domains. Argument: the file.
#
# A pod tries each search domain before a name with fewer than five dots, so a wildcard record in one would answer for
# postgres-rw.postgres.svc.cluster.local.
set -eu
umask 022
target=$1

# Pods have only IPv4, and a loopback of their own. A mesh's resolver, such as Tailscale's 100.100.100.100, is in these
# files only if it answers for every name, and so it stays. A resolver reads no more than three servers.
usable_servers() {
	awk '$1 == "nameserver" && $2 ~ /^[0-9]+(\.[0-9]+)+$/ && $2 !~ /^(127|0)\./ && !seen[$2]++ && count++ < 3 {
		print "nameserver", $2
	}' "$1"
}

# After the first come the files in which a stub on loopback lists the servers behind it.
for source in /etc/resolv.conf /run/systemd/resolve/resolv.conf /run/NetworkManager/no-stub-resolv.conf \
	/run/dnsmasq/resolv.conf; do
	servers=$(usable_servers "$source" 2>/dev/null) || servers=
	[[ ! $servers ]] || break
done

if [[ ! $servers ]]; then
	# At boot, DHCP may not have answered yet.
	[[ -s $target ]] && servers=$(<"$target") || servers="nameserver 8.8.8.8" # k3s's own last resort
	echo "This machine lists no name server that pods can reach, so they get: ${servers//$'\n'/, }." \
		"To choose others, set resolv-conf in a file in /etc/rancher/k3s/config.yaml.d/." >&2
fi
echo "$servers" >"$target.new"
mv "$target.new" "$target"

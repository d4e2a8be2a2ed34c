# shellcheck shell=bash
# Restarts k3s if one of its certificates is due, and publishes when the first expires.
# Arguments: the folder of node-exporter's textfile collector, k3s's unit, and on an agent the server's address. With
# the folder alone, it only publishes.
set -eu
shopt -s nullglob
umask 022
metric=$1/croft-k3s.prom unit=${2:-} server=${3:-}

# k3s renews only as it starts, and on the server only what has under 120 days left. Older versions waited for 90.
DUE_DAYS=80

# Prints the time at which the first certificate expires, or nothing if there is none.
first_expiry() {
	local file end
	for file in /var/lib/rancher/k3s/{agent,server/tls}/{client,serving}-*.crt; do
		# No restart renews an authority.
		[[ ${file##*/} != client-ca.* ]] || continue
		end=$(openssl x509 -noout -enddate -in "$file") || continue
		date --date="${end#*=}" +%s
	done | sort --numeric-sort | head --lines=1
}

# Sets expiry.
publish() {
	expiry=$(first_expiry)
	[[ $expiry ]] || return 0
	# The collector reads only *.prom, so it never sees half a file.
	cat >"$metric.new" <<-END
		# HELP croft_k3s_certificate_expiration_timestamp_seconds When the first of k3s's certificates expires.
		# TYPE croft_k3s_certificate_expiration_timestamp_seconds gauge
		croft_k3s_certificate_expiration_timestamp_seconds $expiry
	END
	mv "$metric.new" "$metric"
}

is_due() { [[ $expiry ]] && ((expiry - EPOCHSECONDS < DUE_DAYS * 86400)); }

fail() {
	echo "k3s's certificates expire on $(date --utc --date="@$expiry" +%F), and $*" >&2
	exit 1
}

publish
[[ $unit ]] || exit 0
is_due || exit 0
systemctl is-active --quiet "$unit" || fail "$unit is not running; it renews them when it starts"
# An agent gets its certificates from the server, and would stay down until that is back.
[[ ! $server ]] || timeout 10 bash -c ": </dev/tcp/$server/6443" 2>/dev/null ||
	fail "the server does not answer, so they are not renewed today"

echo "Restarting $unit, which renews its certificates. Pods keep running."
systemctl try-restart "$unit"
publish
! is_due || fail "a restart has not renewed them; see why with: journalctl --unit $unit"

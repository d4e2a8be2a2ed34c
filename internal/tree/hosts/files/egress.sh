# shellcheck shell=bash
# Publishes this machine's address on the internet. Arguments: the folder of node-exporter's textfile collector, then
# URLs that answer with their caller's address.
set -eu
umask 022
metric=$1/croft-egress.prom
shift

for url; do
	ip=$(curl --fail --silent --show-error --max-time 20 --max-filesize 1024 --url "$url") || continue
	ip=${ip%$'\r'}
	if [[ $ip =~ ^([0-9]{1,3}(\.[0-9]{1,3}){3}|[0-9a-f]{0,4}(:[0-9a-f]{0,4}){2,7})$ ]]; then
		# The collector reads only *.prom, so it never sees half a file.
		cat >"$metric.new" <<-END
			# HELP croft_egress_ip_info The address that this node has on the internet.
			# TYPE croft_egress_ip_info gauge
			croft_egress_ip_info{ip="$ip"} 1
		END
		mv "$metric.new" "$metric"
		exit
	fi
	echo "$url did not answer with an address" >&2
done

# The last one may no longer be true.
rm -f "$metric"
exit 1

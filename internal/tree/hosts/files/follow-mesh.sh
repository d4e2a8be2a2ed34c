# shellcheck shell=bash
# Restarts k3s when the mesh's device has been made again. Arguments: k3s's unit, the interface and its address.
#
# The kernel deletes flannel's device together with the mesh's. flannel makes its own again, but adds routes only when a
# node joins or changes, so pods would reach no other node. A unit that is bound to the device would need udev, and
# would keep the API server down for as long as the mesh is.
set -eu
unit=$1 interface=$2 address=$3
record=/run/croft-mesh-index

has_address() { [[ $(ip -oneline address show dev "$interface" to "$address" up 2>/dev/null) ]]; }

while sleep 2; do
	if ! read -r index 2>/dev/null <"/sys/class/net/$interface/ifindex"; then
		# A device that returns from another namespace has its old index.
		echo gone >$record
		continue
	fi
	read -r started_on 2>/dev/null <$record || started_on=$index
	[[ $index != "$started_on" ]] || continue
	# A k3s that is still starting is looked at again afterwards, and one that was stopped stays so.
	if has_address && systemctl is-active --quiet "$unit"; then
		echo "$interface was made again, so $unit is restarted"
		echo "$index" >$record
		systemctl try-restart --no-block "$unit"
	fi
done

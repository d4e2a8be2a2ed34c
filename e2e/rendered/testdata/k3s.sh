#!/bin/bash
# Stands in for k3s: it has a version, tells systemd that it is ready, and notes whether the firewall was there first.
[[ $1 != --version ]] || exec echo 'k3s version v1.36.3+k3s1 (0)'
nft list table inet croft >/dev/null && echo "$1" >/run/k3s-guarded
systemd-notify --ready
exec sleep infinity

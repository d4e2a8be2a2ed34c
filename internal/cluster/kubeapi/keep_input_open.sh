echo
"$@" || exit
cat >/dev/null 2>&1
exit 0

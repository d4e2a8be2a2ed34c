#!/bin/sh
# K8up runs this for restic. By itself it would call a backup good that lacks a file, and expire parts of croft's sets.
case $1 in
forget) exec restic "$@" EXPIRY_GROUPS ;;
backup) ;;
*) exec restic "$@" ;;
esac
work=${TMPDIR:-/tmp}/croft
mkdir -p "$work"
rm -f "$work/status" "$work/dump"

save() {
	{
		restic "$@" --retry-lock=1h
		echo $? >"$work/status"
	} | tee "$work/output"
}
is_last=true
case " $* " in
*" --stdin-filename /postgres-postgres.sql "*)
	mkfifo "$work/dump"
	tail -n 8 "$work/dump" >"$work/end" &
	tee "$work/dump" | save "$@"
	wait
	! grep '^-- Failed: ' "$work/end" >&2 || touch "$work/lacks"
	;;
*" --stdin "*) save "$@" ;;
*)
	save "$@"
	for last in "${BACKUP_DIR:-/data}"/*; do :; done
	case " $* " in *" $last "*) ;; *) is_last=false ;; esac
	;;
esac

status=$(cat "$work/status") || exit
if [ "$status" -eq 3 ]; then
	snapshot=$(sed -n 's/.*"snapshot_id":"\([0-9a-f]*\)".*/\1/p' "$work/output")
	[ -n "$snapshot" ] && restic tag --quiet --retry-lock=12h --add=PARTIAL_TAG "$snapshot" || exit 1
	touch "$work/lacks"
fi
# A failure ends the job, so it waits for the last volume. croft backup now gives a tag, and finds the fault itself.
if $is_last && rm "$work/lacks" 2>/dev/null; then
	case " $* " in *" --tag "*) ;; *) exit 1 ;; esac
fi
exit "$status"

# Starts a job. One of croft's brings a script that stands in for restic.
if [ -n "${CROFT_RESTIC:-}" ]; then
	export RESTIC_BINARY="${TMPDIR:-/tmp}/croft-restic"
	printf %s "$CROFT_RESTIC" >"$RESTIC_BINARY" && chmod +x "$RESTIC_BINARY" || exit
fi
exec k8up restic "$@"

package collector

// Lines under "printed by" come from the running program, some shortened. The others were written from
// the program's source or its format.
var levelCases = []levelCase{
	// Printed by Traefik.
	text("info",
		"\x1b[90m2026-12-25T10:19:02Z\x1b[0m \x1b[32mINF\x1b[0m \x1b[1mStarting provider *file.Provider\x1b[0m"),
	text("warn",
		"\x1b[90m2026-12-25T10:19:02Z\x1b[0m \x1b[33mWRN\x1b[0m \x1b[1mTraefik can reject some encoded characters"),
	text("error",
		"\x1b[90m2026-12-25T10:19:50Z\x1b[0m \x1b[31mERR\x1b[0m "+
			"\x1b[1mCannot start the provider *file.Provider\x1b[0m"),
	text("info", "Version check is disabled."),
	// zerolog.
	text("trace", "2026-12-25T10:19:02+01:00 TRC dialling"),
	text("debug", "3:04PM DBG main.go:12 > loaded error=none"),
	text("fatal", "3:04PM FTL no configuration"),
	text("warn", "WRN no timestamp"),

	// Printed by Dex, node_exporter and Miniflux.
	text("info", `time=2026-12-25T10:19:01.103Z level=INFO msg="config storage" storage_type=memory`),
	text("warn",
		`time=2026-12-25T10:18:59.529Z level=WARN source=node_exporter.go:220 `+
			`msg="Node Exporter is running as root user."`),
	text("info", `level=INFO msg="Running database migrations" current_version=0 latest_version=135`),
	// logfmt.
	text("error", `time="2026-12-25 10:19:01" level="error" msg=failed`),
	text("debug", `ts=2026-12-25T10:19:01Z caller=main.go:1 lvl=debug`),
	text("warn", `msg="said \"level=error\" twice" empty="" none= severity=warning`),
	text("error", `level=ERROR+2 msg=custom`),
	text("warn", `2026/12/25 10:19:04 level=warn msg=stamped`),
	text("warn", `level=warn source=croft msg="exited with status 1; restarting"`),

	// Printed by VictoriaLogs and vmagent.
	text("info", "2026-12-25T10:18:57.975Z\tinfo\tVictoriaMetrics@v1.146.1/lib/logger/flag.go:13\tcommand-line flags"),
	text("fatal",
		"2026-12-25T10:18:59.503Z\tfatal\tVictoriaMetrics@v1.151.0/lib/promscrape/scraper.go:120\t"+
			"cannot read \"s.yml\""),
	// zap.
	text("warn", "2026-12-25T10:18:57.975+0100\tWARN\tsetup\tslow start\t{\"error\": \"none\"}"),
	text("error", "1.7981939379e+09\terror\tcontroller\treconcile failed"),
	text("fatal", "2026-12-25T10:18:57.975Z\t\x1b[31mDPANIC\x1b[0m\tunreachable"),
	text("debug", "debug\tno timestamp"),

	// Printed by PostgreSQL.
	text("info", `2026-12-25 10:19:06.786 UTC [21135] LOG:  database system is ready to accept connections`),
	text("warn", `2026-12-25 10:19:07.719 UTC [21146] WARNING:  there is no transaction in progress`),
	text("error",
		`2026-12-25 10:19:07.722 UTC [21146] ERROR:  duplicate key value violates unique constraint "t_pkey"`),
	text("info", `2026-12-25 10:19:07.722 UTC [21146] DETAIL:  Key (a)=(1) already exists.`),
	text("info", `2026-12-25 10:19:07.718 UTC [21146] HINT:  No function matches the given name and argument types.`),
	text("info", `2026-12-25 10:19:07.718 UTC [21146] STATEMENT:  select foo(1)`),
	text("fatal", `2026-12-25 10:19:07.733 UTC [21148] FATAL:  role "nobody" does not exist`),
	// Printed in a healthy start or stop, and their look-alikes.
	text("warn", `2026-12-25 10:19:07.301 UTC [2] ERROR:  relation "schema_version" does not exist at character 21`),
	text("error", `2026-12-25 10:19:07.301 UTC [2] ERROR:  relation "entries" does not exist at character 21`),
	text("warn", `2026-12-25 10:19:07.301 UTC [2] FATAL:  the database system is starting up`),
	text("warn", `2026-12-25 10:19:07.301 UTC [2] FATAL:  terminating connection due to administrator command`),
	text("fatal", `2026-12-25 10:19:07.301 UTC [2] FATAL:  the database system is in recovery mode`),
	text("error", `2026-12-25 10:19:07.301 UTC [2] ERROR:  bad input: "the database system is starting up"`),
	text("warn", `time=2026-12-25T10:19:07.875Z level=ERROR source=diskstats_linux.go:255 `+
		`msg="Failed to open directory, disabling udev device properties" collector=diskstats path=/run/udev/data`),
	text("error", `time=2026-12-25T10:19:07.875Z level=ERROR source=collector.go:168 msg="collector failed"`),
	{"warn", `{level = "info", logger = "postgres", ` +
		`["record.error_severity"] = "FATAL", ["record.message"] = "the database system is starting up"}`},
	// PostgreSQL in other time zones.
	text("fatal", `2026-12-25 10:19:07.733 CET [7] PANIC:  could not write to file`),
	text("error", `2026-12-25 10:19:07.733 +03 [7] ERROR:  deadlock detected`),

	// Printed by oauth2-proxy.
	text("info", `[2026/12/25 10:19:04] [provider.go:55] Performing OIDC Discovery...`),
	text("error",
		`[2026/12/25 10:19:04] [main.go:73] ERROR: Failed to initialise OAuth2 Proxy: error initialising provider`),
	text("error", `[2026/12/25 10:19:50] [oauthproxy.go:886] Error while parsing OAuth2 callback: denied`),
	text("info",
		`127.0.0.1 - 50104ea9 - - [2026/12/25 10:19:50] 127.0.0.1:39180 `+
			`GET - "/oauth2/callback?error=denied" HTTP/1.1`),

	// Printed by Glance.
	text("info", `2026/12/25 10:19:04 Starting server on 127.0.0.1:39081 (base-url: "", assets-path: "")`),
	text("error", `2026/12/25 10:19:04 ERROR Failed to get RSS feed url=http://127.0.0.1:39081/none`),

	// Printed by Gatus.
	text("info", `2026/12/25 10:24:35 [controller.Handle] Listening on 127.0.0.1:39083`),
	text("info",
		`2026/12/25 10:24:35 [watchdog.executeEndpoint] `+
			`Monitored group=; endpoint=tls; key=_tls; success=false; errors=1`),
	text("error", `2026/12/25 10:24:35 [api.ErrorHandler] Cannot GET /api/none`),
	text("fatal", `panic: configuration file not found`),
	// Gatus.
	text("error",
		`2026/12/25 10:24:35 [watchdog.handleAlertsToTrigger] Failed to send an alert for endpoint with key=_tls: EOF`),
	text("warn", `2026/12/25 10:24:35 WARNING: Your configuration is using 'remote', which is in alpha`),

	// Printed by Copyparty.
	text("info", `10:19:46.014 root                   LOG: workers OK`),
	text("info",
		`10:19:45.766 auth                   BTW: hint: enable searching and upload-undo with argument -e2dsa`),
	text("warn", `10:19:47.682 127.0.0.1 33944       WARN: http401: user * does not have write-access under /, '/x'`),
	text("warn", `warning: setlocale en_US.UTF-8 failed,`),
	// Copyparty.
	text("error", `10:19:47.682 up2k                  CRIT: failed to index volume`),
	text("warn", `10:19:47.682 fd00:1234:5678:9abc:def0::1 33944 WARN: http404: not found`),
	text("info", `10:19:47.682 127.0.0.1 33944        LOG: GET  /a CRIT: b @*`),

	// Pocket ID.
	text("warn", `Dec 25 10:19:04 WRN Failed to refresh the GeoLite database app=pocket-id error="no key"`),
	text("error", `Dec  5 10:19:04 ERR Error #01: record not found app=pocket-id status=500`),
	text("info", `Dec 25 10:19:04 INF Incoming request status=200 error=none`),
	text("info", `May 12 ERROR reports were filed`),
	// Grafana, and its sidecars.
	text("error", `logger=ngalert.scheduler t=2026-12-25T10:19:04.1Z level=error msg="Failed to evaluate rule"`),
	{"warn", `{time = "2026-12-25T10:19:04Z", level = "WARNING", msg = "Retrying"}`},
	// Fluent Bit.
	text("warn", `[2026/12/25 10:19:04.123] [ warn] [engine] failed to flush chunk '1-1.flb', retry in 7 seconds`),
	text("error", `[2026/12/25 10:19:04.123] [error] [output:http:http.0] no upstream connections available`),
	text("info", `[2026/12/25 10:19:04.123] [ info] [input:tail:tail.0] inotify_fs_add(): name=/var/log/error.log`),
	// CoreDNS and rclone.
	text("error", `[ERROR] plugin/errors: 2 example.com. A: read udp: i/o timeout`),
	text("error", `2026/12/25 10:19:04 ERROR : photo.jpg: vfs cache: failed to upload try #1`),
	// CloudNativePG.
	{"error", `{level = "info", logger = "postgres", ["record.error_severity"] = "ERROR"}`},
	{"info", `{level = "info", logger = "postgres", ["record.error_severity"] = "LOG"}`},
	{"warn", `{level = "warning", logger = "postgres", record = "ERROR"}`},
	// klog.
	text("info", `I0812 10:19:04.123456       1 server.go:12] "Started" errors=0`),
	text("warn", `W0812 10:19:04.123456       1 reflector.go:561] failed to list`),
	text("error", `E0812 10:19:04.123456       1 leaderelection.go:436] lost lease`),
	text("fatal", `F0812 10:19:04.123456       1 main.go:40] no config`),

	// Go.
	text("fatal", `panic: runtime error: index out of range [1] with length 1`),
	text("fatal", `fatal error: concurrent map writes`),
	text("info", `goroutine 1 [running]:`),
	text("error", `2026/12/25 10:19:04 Failed to reload the configuration`),

	// Python.
	text("warn", `WARNING:root:disk almost full`),
	text("fatal", `CRITICAL:app.db:gone`),
	text("error", `2026-12-25 10:19:04,123 - app.db - ERROR - gone`),
	text("debug", `2026-12-25 10:19:04,123 - DEBUG - tick`),
	text("warn", `2026-12-25 10:19:04.123 | WARNING  | app:main:1 - slow`),
	text("error", `[2026-12-25 10:19:04,123] ERROR in app: Exception on / [GET]`),
	text("error", `Traceback (most recent call last):`),
	text("info", `    raise ValueError("no")`),
	text("error", `sqlite3.OperationalError: database is locked`),
	text("error", `Exception: no`),
	text("warn", `/app/main.py:3: DeprecationWarning: old`),

	// fail2ban.
	text("info",
		`2026-12-25 10:19:04,123 fail2ban.filter         [812]: INFO    [sshd] Found 192.0.2.1 - 2026-12-25 10:19:04`),
	text("info", `2026-12-25 10:19:04,123 fail2ban.actions        [812]: NOTICE  [sshd] Ban 192.0.2.1`),
	text("warn", `2026-12-25 10:19:04,123 fail2ban.actions        [812]: WARNING [sshd] 192.0.2.1 already banned`),
	text("error", `2026-12-25 10:19:04,123 fail2ban                [812]: ERROR   Failed during configuration`),

	// nginx.
	text("info", `2026/12/25 10:19:04 [notice] 1#1: start worker processes`),
	text("error", `2026/12/25 10:19:04 [error] 29#29: *1 open() "/srv/a" failed (2: No such file or directory)`),
	text("fatal", `2026/12/25 10:19:04 [emerg] 1#1: unknown directive "lisen"`),
	text("info", `192.0.2.1 - ERROR [25/Dec/2026:10:19:04 +0000] "GET /error HTTP/1.1" 500 615 "-" "curl/7.88.1"`),

	// A word later in the message never decides.
	text("info", `sync finished errors=0`),
	text("info", `errors=0 warnings=0`),
	text("info", `error rate is back to normal`),
	text("info", `no ERROR: all is well`),
	text("info", `5 ERROR lines were counted`),
	text("info", `the user set level=error`),
	text("info", `msg="set level=error for now"`),
	text("info", `msg="never closed level=error`),
	text("info", `loglevel=debug`),
	text("info", `level=info msg=x level=error`),
	text("info", `2026/12/25 10:19:04 retrying ERROR: timeout`),
	text("info", `2026/12/25 10:19:04 INFO Failed jobs: 0`),
	text("info", `2026/12/25 10:19:04 checked [error] pages`),
	text("info", `2026-12-25 10:19:07.718 UTC [21146] STATEMENT:  select 'x [1] ERROR: y'`),
	text("info", `E2E tests passed`),
	text("info", `ERRORS 0`),

	// JSON lines, whose fields are in the record.
	{"warn", `{level = "WARNING"}`},
	{"error", `{lvl = "eror"}`},
	{"error", `{["log.level"] = "error"}`},
	{"fatal", `{severity = "Critical"}`},
	{"debug", `{level = "debug", severity = "error", log = "panic: no"}`},
	{"error", `{level = "loud", severity = "error"}`},
	{"info", `{msg = "error", log = '{"msg":"error"}'}`},
	{"trace", `{level = 10}`},
	{"debug", `{level = 20}`},
	{"info", `{level = 35}`},
	{"warn", `{level = 40}`},
	{"error", `{level = "50"}`},
	{"fatal", `{level = 60}`},
	{"fatal", `{severity = 0}`},
	{"error", `{severity = 3}`},
	{"warn", `{severity = "4"}`},
	{"debug", `{severity = 7}`},
	{"info", `{level = -1}`},
	{"info", `{level = 2.5}`},
	{"info", `{level = 1e300}`},
	{"info", `{level = 0/0}`},
	{"info", `{level = ""}`},
	{"info", `{level = true}`},
	{"warn", `{level = {name = "error"}, log = "WARN x"}`},
	{"info", `{level = ("x"):rep(2^20)}`},
	text("error", `{"level":"error","msg":"cut sh`),

	// Lines that are hardly lines.
	text("info", ""),
	text("info", "\x1b[0m"),
	text("info", "\x00\xff\xfe%(\x1b["),
	text("error", "ERROR \x00\xff\xfe"),
	text("error", "ERROR"),
	text("info", "2026-12-25"),
	text("info", "a="),
	text("info", `a="b"`),
	{"info", `{}`},
	{"info", `{log = 42}`},
	{"info", `{log = {"ERROR"}}`},
	{"error", `{log = "ERROR " .. ("x"):rep(2^20)}`},
	{"info", `{log = ("x"):rep(2^20) .. " ERROR"}`},
	{"info", `{log = ("a=b "):rep(2^18) .. "level=error"}`},
	{"info", `{log = ("\27[0m"):rep(2^18)}`},
}

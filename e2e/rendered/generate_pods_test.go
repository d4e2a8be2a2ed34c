package rendered

import (
	"fmt"
	"strings"
)

// drawShared draws the folders and the registries that any app may use.
func (f *drawnFile) drawShared() {
	f.line("folders:\n  media: {nfs: %q}", pick(f.t, "export", "nas.test:/a b/$x", "[fd00::20]:/", "10.0.0.20:/${X}"))
	if f.maybe("registries") {
		f.line("registries:\n  %s: {user: ((secret.S1)), password: ((secret.S2))}",
			pick(f.t, "registry", "registry.test", "docker.io"))
	}
}

// drawGrants returns some of the keys that widen what a container may do, each on a line of its own.
func (f *drawnFile) drawGrants(indent string) string {
	keys := pickSome(f.t, "grants", 0, 3,
		"extraGroups: [0, 44]", "shm: 128Mi", "workdir: /srv/$x",
		"devices: [/dev/dri, '/dev/serial/by-id/a:/dev/ttyUSB0']",
		"capabilities: "+pick(f.t, "capabilities", "[NET_BIND_SERVICE]", "[CHOWN, KILL]", "[NET_RAW]", "[SYS_ADMIN]"))
	if user := pick(f.t, "user", "", "root", "1000", `"1001:100"`, `"1002:0"`, `"0:100"`); user != "" {
		keys = append(keys, "user: "+user)
	}
	var lines strings.Builder
	for _, key := range keys {
		lines.WriteString("\n" + indent + key)
	}
	return lines.String()
}

// drawServices gives an app services, whose names are also those of things that croft makes for it.
func (f *drawnFile) drawServices(app string, w writer) {
	names := pickSome(f.t, "services", 0, 2, "db", "ca", "env", "on")
	if len(names) == 0 {
		return
	}
	f.line("    services:")
	for _, name := range names {
		f.line("      %q:\n        image: %s%s",
			name, pick(f.t, "image", "registry.test/side:1.0.0", "side:1.0.0"), f.drawGrants("        "))
		pod := app + "/" + app + "-" + name
		if f.maybe("port") {
			f.line("        port: 8080")
			f.calls = append(f.calls, call{"gatus", pod, 8080})
		}
		if f.maybe("ports") {
			f.line("        ports: {dns: {port: 53, protocol: udp}, http: 53}")
			f.calls = append(f.calls, call{"gatus", pod, 53})
		}
		value := w.text()
		f.line("        env: {E0: %+q}", value.typed)
		f.line("        volumes: {common: {path: /common, readOnly: %t}, shm: {path: /media, folder: media}}",
			f.maybe("readOnly"))
		want := process{Env: map[string]string{"E0": value.received}, Files: map[string]string{}}
		f.processes[fmt.Sprint(app, "-", name)] = want
	}
}

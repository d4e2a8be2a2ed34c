package spec

import (
	"strings"
	"testing"
)

func TestARemoteThatCouldNotWorkIsRefused(t *testing.T) {
	for remote, want := range map[string]string{
		"box: {type: crypt}": "remotes.box.type: croft adds crypt itself",
		"box: {type: local}": "remotes.box.type: would keep files inside the driver's container",
		"box: {type: s3}":    "remotes.box.path: needs the name of a bucket",

		"box: {type: sftp, path: 'a%(user)s'}":                    "remotes.box.path: rclone would replace",
		"box: {type: sftp, salt: ((secret.A))}":                   "remotes.box.salt: needs the password",
		"box: {type: sftp, password: hunter2}":                    "remotes.box.password: must not be in the clear",
		"box: {type: sftp, options: {pass: hunter2((secret.A))}}": "remotes.box.options.pass: must not be in the clear",

		"box: {type: sia, options: {api_password: hunter2}}": "remotes.box.options.api_password: " +
			"must not be in the clear",

		"box: {type: sftp, options: {key-pem: hunter2}}":     `did you mean "key_pem"`,
		"box: {type: sftp, options: {key_file: /root/key}}":  "give its content as key_pem",
		"box: {type: sftp, options: {type: local}}":          "remotes.box.options.type: belongs beside options",
		`box: {type: sftp, options: {user: "a\n[hunter2]"}}`: "remotes.box.options.user: must be one line",
		"box: {type: sftp, options: {user: '%(pass)s'}}":     "remotes.box.options.user: rclone would replace",
		strings.Repeat("a", 41) + ": {type: sftp}":           "at most 40 characters",
	} {
		_, err := Parse(append(Starter(), "\nremotes:\n  "+remote+"\n"...), t.TempDir())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %q", remote, err, want)
		}
	}
}

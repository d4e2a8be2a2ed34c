package spec

import (
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
)

func TestTheKeysOfBackupMakeOneRepository(t *testing.T) {
	type env = map[string]plan.Text
	const keys = ", keyID: ((secret.ID)), key: ((secret.KEY))"
	for written, want := range map[string]plan.BackupRepository{
		"endpoint: https://s3.test/, bucket: b, folder: /a/b/, region: eu-1" + keys: {
			Location: "s3:https://s3.test/b/a/b",
			Env: env{
				"AWS_ACCESS_KEY_ID": "((secret.ID))", "AWS_SECRET_ACCESS_KEY": "((secret.KEY))",
				"AWS_DEFAULT_REGION": "eu-1",
			},
		},
		"repository: /mnt/usb/a:b":               {Location: "/mnt/usb/a:b", Env: env{}},
		"repository: sftp:me@nas:/backups":       {Location: "sftp:me@nas:/backups", Env: env{}},
		"repository: sftp://me@nas:22//backups":  {Location: "sftp://me@nas:22//backups", Env: env{}},
		"repository: s3:s3.amazonaws.com/bucket": {Location: "s3:s3.amazonaws.com/bucket", Env: env{}},
		"repository: rest:((secret.URL))":        {Location: "rest:((secret.URL))", Env: env{}},
		"repository: rest:https://me:((secret.KEY))@nas:8000/a": {
			Location: "rest:https://nas:8000/a",
			Env:      env{"RESTIC_REST_USERNAME": "me", "RESTIC_REST_PASSWORD": "((secret.KEY))"},
		},
		"repository: b2:bucket:a" + keys: {
			Location: "b2:bucket:a", Env: env{"B2_ACCOUNT_ID": "((secret.ID))", "B2_ACCOUNT_KEY": "((secret.KEY))"},
		},
	} {
		equal(t, want, parse(t, head+"backup: {"+written+"}").Backup.ResticRepository())
	}
}

func TestAMistakeInBackupIsNamedWithoutItsPassword(t *testing.T) {
	const bucket = "endpoint: https://s3.test, bucket: b, keyID: ((secret.ID)), key: ((secret.KEY)), "
	for written, want := range map[string]string{
		"keep: {daily: 1}":                                   "backup.repository: is missing",
		`repository: ""`:                                     "backup.repository: expected a location such as",
		"repository: https://s3.test/b":                      "backup.repository: expected a path, or a location",
		"repository: s3:https://s3.test":                     "such as s3:https://host/bucket/folder",
		"repository: ((secret.WHERE))":                       "must start with its kind",
		"repository: rest:https://me:hunter2@nas/":           "write ((secret.NAME)) in its place",
		"repository: rest:https://me:1/hunter2@nas/":         "write ((secret.NAME)) in its place",
		"repository: sftp://me:hunter2@nas//a":               "must not hold a password",
		`repository: "rclone::sftp,pass=hunter2:a"`:          "must not hold a password",
		"repository: /a, folder: b":                          "backup.folder: cannot go with repository",
		"repository: /a, region: b":                          "backup.region: is only for S3",
		"repository: /a, key: ((secret.KEY))":                "backup.key: is only for",
		bucket + "folder: a/../b":                            "backup.folder: expected a folder",
		bucket + "env: {RESTIC_PASSWORD: ((secret.A))}":      "is not for restic's storage",
		bucket + "env: {AWS_ACCESS_KEY_ID: a}":               "is set already",
		"repository: swift:a:/, env: {OS_PASSWORD: hunter2}": "backup.env.OS_PASSWORD: is a credential",
	} {
		got := report(t, head+"backup: {"+written+"}")
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") || strings.Contains(got, "\n") {
			t.Errorf("%s: got %q, want one problem with %q", written, got, want)
		}
	}
}

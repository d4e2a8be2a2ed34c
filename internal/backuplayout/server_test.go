package backuplayout_test

import (
	"testing"

	"github.com/croft/croft/internal/backuplayout"
)

func TestTheRecoveryRepositoryLiesWhereEachStorageCanHaveOne(t *testing.T) {
	t.Parallel()
	for location, want := range map[string]string{
		"/mnt/usb/backups/":              "/mnt/usb/backups/croft-recovery",
		"s3:https://host/bucket/a/b":     "s3:https://host/bucket/a/b/croft-recovery",
		"sftp:me@host:backups":           "sftp:me@host:backups/croft-recovery",
		"b2:bucket":                      "b2:bucket:croft-recovery",
		"b2:bucket:box":                  "b2:bucket:box/croft-recovery",
		"azure:container:/":              "azure:container:/croft-recovery",
		"rclone:remote:":                 "rclone:remote:croft-recovery",
		"rest:https://host:8000":         "rest:https://host:8000/croft-recovery",
		"rest:https://host/me/":          "rest:https://host/me/croft-recovery",
		"rest:https://host/me/box/":      "rest:https://host/me/box-croft-recovery",
		"rest:http+unix:///run/a/b:/box": "rest:http+unix:///run/a/b:/box/croft-recovery",
	} {
		if got := backuplayout.RecoveryLocation(location); got != want {
			t.Errorf("for %s it is %s, want %s", location, got, want)
		}
	}
}

package podman

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAKernelThatForbidsUserNamespacesGetsItsRemedy(t *testing.T) {
	const restriction, label = "sys/kernel/apparmor_restrict_unprivileged_userns", "self/attr/current"
	for name, c := range map[string]struct {
		settings map[string]string
		want     string
	}{
		"no such settings":   {nil, "<nil>"},
		"Ubuntu":             {map[string]string{restriction: "1", label: "unconfined"}, "{ userns, }"},
		"Ubuntu, mended":     {map[string]string{restriction: "1", label: "croft (unconfined)"}, "<nil>"},
		"Ubuntu, turned off": {map[string]string{restriction: "0", label: "unconfined"}, "<nil>"},
		"no namespaces":      {map[string]string{"sys/user/max_user_namespaces": "0"}, "sysctl -w user.max_user"},
	} {
		proc := fstest.MapFS{}
		for path, value := range c.settings {
			proc[path] = &fstest.MapFile{Data: []byte(value + "\n")}
		}
		if got := fmt.Sprint(errors.Join(checkNamespaces(proc), checkAppArmor(proc))); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

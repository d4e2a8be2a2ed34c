package podman

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

const tunDevice = "/dev/net/tun"

// Check says what this machine lacks for running containers, and how to supply it. It changes nothing.
func Check(account User) error {
	if runtime.GOOS != "linux" {
		return errors.New("croft runs images only on Linux; " +
			"give the app a local key, or run croft in a Linux virtual machine")
	}
	proc := os.DirFS("/proc")
	problems := []error{checkNamespaces(proc), checkTun()}
	if os.Geteuid() != 0 {
		_, idsErr := FindIDs(account)
		problems = append(problems, checkMappers(), idsErr, checkAppArmor(proc))
	}
	var reasons []string
	for _, problem := range problems {
		if problem != nil {
			reasons = append(reasons, problem.Error())
		}
	}
	if len(reasons) > 0 {
		return errors.New(strings.Join(reasons, "; also, "))
	}
	return nil
}

// kernelSetting returns the content of a file under /proc, or "" if this kernel does not have it.
func kernelSetting(proc fs.FS, path string) string {
	content, _ := fs.ReadFile(proc, path)
	return strings.TrimSpace(string(content))
}

func checkNamespaces(proc fs.FS) error {
	const remedy = "user namespaces are turned off; turn them on with: sudo sysctl -w "
	switch {
	case kernelSetting(proc, "sys/user/max_user_namespaces") == "0":
		return errors.New(remedy + "user.max_user_namespaces=15000")
	case kernelSetting(proc, "sys/kernel/unprivileged_userns_clone") == "0" && os.Geteuid() != 0:
		return errors.New(remedy + "kernel.unprivileged_userns_clone=1")
	}
	return nil
}

func checkTun() error {
	device, err := os.OpenFile(tunDevice, os.O_RDWR, 0)
	switch {
	case err == nil:
		return device.Close()
	case errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0:
		return fmt.Errorf("you may not open %s, which a container's network needs; allow it with: sudo chmod 666 %[1]s",
			tunDevice)
	}
	return fmt.Errorf("a container's network needs a device that is missing (%w); add it with: sudo modprobe tun", err)
}

func checkMappers() error {
	for _, program := range []string{"newuidmap", "newgidmap"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is not installed; install it with: sudo apt install uidmap "+
				"(the package is shadow-utils on Fedora, and shadow on Arch)", program)
		}
	}
	return nil
}

// checkAppArmor is for Ubuntu, where only a program with a profile may use the user namespaces that it makes.
func checkAppArmor(proc fs.FS) error {
	restricted := kernelSetting(proc, "sys/kernel/apparmor_restrict_unprivileged_userns") == "1"
	// With such a profile, the label is "NAME (unconfined)".
	hasProfile := strings.HasSuffix(kernelSetting(proc, "self/attr/current"), ")")
	if !restricted || hasProfile {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find croft's own path, for an AppArmor profile: %w", err)
	}
	return fmt.Errorf("AppArmor denies croft user namespaces; put this line in /etc/apparmor.d/croft: "+
		"abi <abi/4.0>, profile croft %q flags=(unconfined) { userns, } and then run: "+
		"sudo apparmor_parser --replace /etc/apparmor.d/croft && croft down", self)
}

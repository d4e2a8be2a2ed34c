package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
)

// trustHints returns a row for each way of trusting the CA at a path.
func trustHints(ca string) [][]string {
	path := shellWord(ca)
	rows := [][]string{
		{"Chrome", chromeTrustCommand(ca)},
		{"", "certutil is in libnss3-tools (Debian, Ubuntu), nss-tools (Fedora) or nss (Arch)."},
	}
	if runtime.GOOS == "darwin" {
		rows = [][]string{
			{"Safari, Chrome", "security add-trusted-cert -k ~/Library/Keychains/login.keychain-db " + path},
		}
	}
	return append(rows,
		[]string{"Firefox", "Settings > Certificates > View Certificates > Authorities > Import: " + ca},
		[]string{"curl", "--cacert " + path})
}

// chromeTrustCommand also works before Chrome's first start on Linux, when certutil would not find its folder.
func chromeTrustCommand(ca string) string {
	folder := chromeDatabase()
	word := shellWord(folder)
	command := "certutil -d sql:" + word + " -A -t C,, -n " + shellWord("croft "+ca) + " -i " + shellWord(ca)
	if !isFolder(folder) {
		return "mkdir -p " + word + " && " + command
	}
	return command
}

// chromeDatabase returns the folder of Chrome's certificates on Linux. Chrome keeps to ~/.pki/nssdb only where that
// exists already.
func chromeDatabase() string {
	home := os.Getenv("HOME")
	if former := filepath.Join(home, ".pki/nssdb"); isFolder(former) {
		return former
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local/share")), "pki/nssdb")
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

//go:build linux && (full || release)

// Package realapps packs programs that people host into images, which start as those programs' usual images do.
// dnsmasq and MariaDB are Debian's builds, and Gitea and Mosquitto are conda-forge's.
package realapps

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

//go:embed files pins
var embedded embed.FS

// debianPackages names the package that has each program that is taken from the machine. None has a service.
var debianPackages = map[string]string{
	"/usr/bin/mariadb-dump": "mariadb-client",
	"/usr/sbin/dnsmasq":     "dnsmasq-base",
	"/usr/sbin/mariadbd":    "mariadb-server-core",
}

// Programs says where the pinned programs are. It can be passed to another process as JSON.
type Programs struct {
	// GiteaBin is the folder of gitea and git.
	GiteaBin string
	// MosquittoBin is the folder of the clients mosquitto_pub and mosquitto_sub.
	MosquittoBin string
}

// Obtain looks for Debian's programs, and obtains the pinned ones.
func Obtain(ctx context.Context, cache programs.Cache, progress func(programs.Event)) (Programs, error) {
	for program, pkg := range debianPackages {
		if _, err := os.Stat(program); err != nil {
			return Programs{}, fmt.Errorf("%w; on Debian, run: apt-get install %s", err, pkg)
		}
	}
	gitea, mosquitto := plan.Program{Pin: "gitea"}, plan.Program{Pin: "mosquitto"}
	results, err := cache.ObtainFrom(ctx, embedded, []plan.Program{gitea, mosquitto}, progress)
	if err := errors.Join(err, results[gitea].Err, results[mosquitto].Err); err != nil {
		return Programs{}, err
	}
	return Programs{GiteaBin: results[gitea].Bin, MosquittoBin: results[mosquitto].Bin}, nil
}

// Dnsmasq listens on port 53, and answers only from its arguments, such as --address=/nas.lan/192.168.1.20. It starts
// as root and drops to nobody.
func (Programs) Dnsmasq() (v1.Image, error) {
	return NewImage(PackOnce(func(l *Layer) { l.Install("/usr/sbin/dnsmasq") }), v1.Config{
		Entrypoint: []string{"dnsmasq", "--keep-in-foreground", "--log-facility=-", "--no-resolv", "--pid-file"},
	})
}

// Mosquitto admits everyone on port 1883. It starts as root and drops to the user 1883. The image has the clients and
// mosquitto_passwd too.
func (p Programs) Mosquitto() (v1.Image, error) {
	const settings = "/mosquitto/config/mosquitto.conf"
	return NewImage(PackOnce(func(l *Layer) {
		l.Install(filepath.Join(p.MosquittoBin, "..", "sbin", "mosquitto"))
		l.Install(filepath.Join(p.MosquittoBin, "mosquitto_pub"))
		l.Install(filepath.Join(p.MosquittoBin, "mosquitto_sub"))
		l.Install(filepath.Join(p.MosquittoBin, "mosquitto_passwd"))
		l.copyEmbedded(settings, "mosquitto.conf", 0o644)
		l.Folder("/mosquitto/data", 0o755, 1883)
	}), v1.Config{Cmd: []string{"mosquitto", "-c", settings}})
}

// Gitea runs as the user 1000, and reads /etc/gitea/app.ini. That must say SCRIPT_TYPE = sh under [repository], since
// the image has no bash. START_SSH_SERVER = true under [server] turns on its own SSH server.
func (p Programs) Gitea() (v1.Image, error) {
	return NewImage(PackOnce(func(l *Layer) {
		l.Install(filepath.Join(p.GiteaBin, "gitea"))
		l.Install(filepath.Join(p.GiteaBin, "git"))
		l.Link("/usr/local/bin/git-receive-pack", "git")
		l.Link("/usr/local/bin/git-upload-pack", "git")
		l.copyEmbedded("/entrypoint.sh", "gitea.sh", 0o755)
		l.Folder("/var/lib/gitea", 0o750, 1000)
	}), v1.Config{
		User:       "1000:1000",
		Entrypoint: []string{"/entrypoint.sh"},
		Cmd:        []string{"gitea", "web"},
		WorkingDir: "/var/lib/gitea",
		Env:        []string{"GITEA_WORK_DIR=/var/lib/gitea", "HOME=/var/lib/gitea/git"},
	})
}

// AsRootlessGitea returns the image from [Programs.Gitea], made to start as the project's own rootless one does: its
// settings are variables, its entry point has the same path, and it has the same two volumes.
func AsRootlessGitea(gitea v1.Image) (v1.Image, error) {
	const entryPoint = "/usr/local/bin/docker-entrypoint.sh"
	layer, layerErr := PackOnce(func(l *Layer) {
		l.copyEmbedded(entryPoint, "gitea-rootless.sh", 0o755)
		l.Folder("/etc/gitea", 0o750, 1000)
	})()
	file, fileErr := gitea.ConfigFile()
	if err := errors.Join(layerErr, fileErr); err != nil {
		return nil, err
	}
	config := file.Config
	config.Entrypoint, config.Cmd = []string{entryPoint}, nil
	config.Volumes = map[string]struct{}{"/etc/gitea": {}, "/var/lib/gitea": {}}
	image, err := mutate.Config(gitea, config)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// MariaDB listens on port 3306, and keeps its data in /var/lib/mysql. It starts as root, drops to the user 999, and
// honours MARIADB_DATABASE, _USER, _PASSWORD, _ROOT_PASSWORD and _RANDOM_ROOT_PASSWORD. The image has mariadb and
// mariadb-dump too.
func (Programs) MariaDB() (v1.Image, error) {
	return NewImage(PackOnce(func(l *Layer) {
		l.Install("/usr/sbin/mariadbd")
		l.Link("/usr/local/sbin/mariadbd", "../bin/mariadbd")
		for _, name := range []string{"mariadb", "mariadb-dump", "mariadb-install-db", "my_print_defaults", "setpriv"} {
			l.Install("/usr/bin/" + name)
		}
		// The pattern is well formed, so there is no error.
		scripts, _ := filepath.Glob("/usr/share/mysql/*.sql")
		for _, file := range append(scripts, "/usr/share/mysql/english/errmsg.sys") {
			l.Copy(strings.Replace(file, "/usr/", "/usr/local/", 1), file, 0o644)
		}
		l.copyEmbedded("/entrypoint.sh", "mariadb.sh", 0o755)
		l.copyEmbedded("/etc/mysql/my.cnf", "my.cnf", 0o644)
		l.copyEmbedded("/etc/passwd", "mariadb.passwd", 0o644)
		l.copyEmbedded("/etc/group", "mariadb.group", 0o644)
		l.Folder("/run/mysqld", 0o1777, 999)
		l.Folder("/var/lib/mysql", 0o755, 999)
	}), v1.Config{
		Entrypoint: []string{"/entrypoint.sh"},
		Cmd:        []string{"mariadbd"},
		Volumes:    map[string]struct{}{"/var/lib/mysql": {}},
	})
}

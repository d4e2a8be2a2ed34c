//go:build full

package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

const (
	self       = "github.com/croft/croft/e2e"
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	cniPlugins = "/usr/lib/cni"
)

// debianPackages names the package that has each program that the lab takes from the machine.
var debianPackages = map[string]string{
	"busybox":              "busybox-static",
	"containerd":           "containerd",
	"git":                  "git",
	"ip":                   "iproute2",
	"ipset":                "ipset",
	"iptables":             "iptables",
	"named":                "bind9",
	"nft":                  "nftables",
	"nsenter":              "util-linux",
	"runc":                 "runc",
	"ssh":                  "openssh-client",
	cniPlugins + "/bridge": "containernetworking-plugins",
}

// ownPins are the folders in pins/.
var ownPins = []plan.Program{{Pin: "coredns"}, {Pin: "etcd"}, {Pin: "kubernetes"}, {Pin: "rclone"}}

// fixtures are the programs that are built in the module fixtures/, whose go.sum pins them.
var fixtures = map[string]string{
	"acmesolver":           "./acmesolver",
	"cert-manager":         "./cert-manager",
	"k8up":                 "github.com/k8up-io/k8up/v2/cmd/k8up",
	"kustomize-controller": "github.com/fluxcd/kustomize-controller",
	"manager":              "github.com/cloudnative-pg/cloudnative-pg/cmd/manager",
	"network-policy":       "./network-policy",
	"pebble":               "github.com/letsencrypt/pebble/v2/cmd/pebble",
	"source-controller":    "github.com/fluxcd/source-controller",
}

func (l *Lab) obtainPrograms(ctx context.Context) error {
	l.programs = map[string]string{}
	if err := l.findDebianPrograms(); err != nil {
		return err
	}
	cache, err := programs.DefaultDir()
	if err != nil {
		return err
	}
	if err := l.obtainPinned(ctx, programs.Cache{Dir: cache}); err != nil {
		return err
	}
	if err := l.buildFixtures(ctx, filepath.Join(cache, "lab"), fixtures); err != nil {
		return err
	}
	l.programs["echo"] = filepath.Join(l.dir, "croft-echo")
	l.programs["helm-controller"] = l.programs["echo"]
	l.programs["pocket-id"] = filepath.Join(l.dir, "fake-pocket-id")
	for program, pkg := range map[string]string{"echo": "/echo", "pocket-id": "/pocketid"} {
		if _, err := goCommand(ctx, "", "build", "-o", l.programs[program], self+pkg); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) findDebianPrograms() error {
	var missing []string
	for program, pkg := range debianPackages {
		for _, candidate := range []string{program, filepath.Join("/usr/sbin", program)} {
			if found, err := exec.LookPath(candidate); err == nil {
				l.programs[program] = found
			}
		}
		if l.programs[program] == "" {
			missing = append(missing, pkg)
		}
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		return fmt.Errorf("some are missing; on Debian, run: apt-get install %s", strings.Join(missing, " "))
	}
	return nil
}

func (l *Lab) obtainPinned(ctx context.Context, cache programs.Cache) error {
	images, err := loadImages()
	if err != nil {
		return err
	}
	// The workstation has no registry to get flux from when bootstrap asks for it.
	shipped := []plan.Program{{Pin: "flux"}, {Pin: "restic"}}
	for program, image := range images {
		if image.Name == "" && !image.Fake {
			shipped = append(shipped, plan.Program{Pin: program})
		}
	}
	display := programs.NewDisplay(l.log.Writer(), false)
	defer display.Close()
	results, err := cache.ObtainFrom(ctx, files, ownPins, display.Report)
	if err != nil {
		return err
	}
	maps.Copy(results, cache.Obtain(ctx, shipped, display.Report))
	for program, result := range results {
		if result.Err != nil {
			return result.Err
		}
		l.programs[program.Pin] = result.Command[0]
	}
	return nil
}

// optimised holds the packages in which the fixtures spend their time. Not optimising the rest, which is mostly clouds'
// SDKs and generated clients, saves minutes of the first build.
var optimised = []string{
	"std", "go.yaml.in/...", "golang.org/x/...", "k8s.io/apimachinery/...", "sigs.k8s.io/...",
	"github.com/fluxcd/pkg/...",
}

// buildFixtures leaves it to go to tell whether the programs in dir are current.
func (l *Lab) buildFixtures(ctx context.Context, dir string, wanted map[string]string) error {
	module, err := fixturesModule(ctx)
	if err != nil {
		return err
	}
	args := []string{
		"build", "-tags=full", "-trimpath", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w", "-o", dir + "/",
	}
	for _, pattern := range optimised {
		args = append(args, "-gcflags="+pattern+"=-dwarf=false")
	}
	for program, pkg := range wanted {
		args = append(args, pkg)
		l.programs[program] = filepath.Join(dir, program)
	}
	_, err = goCommand(ctx, module, args...)
	return err
}

// path is the PATH on every host.
func (l *Lab) path() string {
	var dirs []string
	for _, program := range []string{"kubernetes", "etcd", "network-policy"} {
		if executable, ok := l.programs[program]; ok {
			dirs = append(dirs, filepath.Dir(executable))
		}
	}
	return strings.Join(append(dirs, os.Getenv("PATH"), systemPath), ":")
}

func fixturesModule(ctx context.Context) (string, error) {
	dir, err := goCommand(ctx, "", "list", "-find", "-tags=full", "-f={{.Dir}}", self+"/lab")
	return filepath.Join(strings.TrimSpace(dir), "fixtures"), err
}

// moduleFiles returns the paths of the files that match a pattern in a module, which the go.sum of fixtures/ verifies.
// The module needs a version only if fixtures/ does not require it.
func moduleFiles(ctx context.Context, module, pattern string) ([]string, error) {
	dir, err := fixturesModule(ctx)
	if err != nil {
		return nil, err
	}
	report, err := goCommand(ctx, dir, "mod", "download", "-json", module)
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, report)
	}
	var download struct{ Dir string }
	if err := json.Unmarshal([]byte(report), &download); err != nil {
		return nil, err
	}
	matches, err := filepath.Glob(filepath.Join(download.Dir, pattern))
	if len(matches) == 0 {
		return nil, errors.Join(fmt.Errorf("%s has no %s", module, pattern), err)
	}
	return matches, nil
}

// moduleManifests joins the YAML files that moduleFiles finds.
func moduleManifests(ctx context.Context, module, pattern string) (string, error) {
	names, err := moduleFiles(ctx, module, pattern)
	if err != nil {
		return "", err
	}
	var joined strings.Builder
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&joined, "---\n%s\n", text)
	}
	return joined.String(), nil
}

func goCommand(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-buildvcs=false", "GOGC=400")
	out, err := Output(cmd)
	if err != nil {
		err = fmt.Errorf("go %s: %w", args[0], err)
	}
	return out, err
}

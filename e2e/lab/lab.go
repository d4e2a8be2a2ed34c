//go:build full

// Package lab runs a real two-node Kubernetes cluster on one Linux machine, as root, with no way to the internet.
//
// Start goes through these steps:
//
//  1. programs: find Debian's, and obtain or build the pinned ones.
//  2. hosts: start the two nodes, a workstation and an outsider, each in namespaces and cgroups of its own.
//  3. network: join them by a mesh, a public link and a VXLAN. No host has a default route.
//  4. forge: serve git and images on the mesh, for the tests and in place of the outside sources.
//  5. Kubernetes: start the control plane and the nodes' daemons, and give each node every image.
//  6. stand-ins: provision volumes, answer for HelmReleases and ship logs, until Close.
//
// The lab lives as long as a pipe from the process that started it, so it is removed even if that process is killed.
package lab

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/template"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

//go:embed config manifests pins scripts
var files embed.FS

// A Lab is a running cluster and the hosts around it.
type Lab struct {
	// Core is the server, and Gate the node with a public address.
	Core, Gate *Node
	// Workstation is the operator's machine. It is on the mesh, and reaches the API server and the forge.
	Workstation *Host
	// Outsider reaches only Gate's public address.
	Outsider *Host

	// isHome and isServer say which function started it. A server's lab is a home too.
	isHome, isServer bool

	dir        string
	log        *log.Logger
	programs   map[string]string // executables, by name
	cgroups    []hierarchy
	authority  *authority
	forge      *forge
	registry   registry
	kubeconfig string
	config     *rest.Config
	api        *http.Client
	undo       []func() error
}

// Start returns a lab whose nodes and DNS are ready. Progress, and any trouble that comes later, is written to w.
func Start(ctx context.Context, w io.Writer) (*Lab, error) { return start(ctx, w, new(Lab)) }

func start(ctx context.Context, w io.Writer, l *Lab) (*Lab, error) {
	l.log = log.New(w, "lab: ", log.Ltime|log.Lmsgprefix)
	for _, step := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"reserve a folder and cgroups", l.reserve},
		{"obtain programs", l.obtainPrograms},
		{"make a CA", l.makeAuthority},
		{"start hosts", l.startHosts},
		{"connect hosts", l.connect},
		{"start the forge", l.startForge},
		{"start Kubernetes", l.startKubernetes},
		{"start DNS", l.startDNS},
	} {
		l.log.Print(step.name)
		if err := step.run(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w%s", step.name, err, l.daemonLogs()), l.Close())
		}
	}
	l.repeat("provision volumes", l.provisionVolumes)
	l.repeat("install releases", installer{l, map[types.UID]int64{}}.installAll)
	l.repeat("ship logs", shipper{l, map[string]int64{}}.ship)
	return l, nil
}

// StartNetwork returns a lab that has only its hosts and their network.
func StartNetwork(ctx context.Context) (*Lab, error) {
	l := new(Lab)
	return l.take(ctx, l.reserve, l.startHosts, l.connect)
}

// take goes through steps, and closes the lab if one fails.
func (l *Lab) take(ctx context.Context, steps ...func(context.Context) error) (*Lab, error) {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

// Close ends every process in the lab, and removes its namespaces, cgroups and files.
func (l *Lab) Close() error {
	var errs []error
	for _, undo := range slices.Backward(l.undo) {
		errs = append(errs, undo())
	}
	l.undo = nil
	return errors.Join(errs...)
}

// TempDir returns a new folder that every host can see, and that goes with the lab.
func (l *Lab) TempDir() (string, error) { return os.MkdirTemp(l.dir, "scratch-") }

// Nodes returns the hosts that are part of the cluster.
func (l *Lab) Nodes() []*Node {
	if l.isHome {
		return []*Node{l.Core}
	}
	return []*Node{l.Core, l.Gate}
}

func (l *Lab) onEachNode(do func(*Node) error) error {
	var group errgroup.Group
	for _, node := range l.Nodes() {
		group.Go(func() error { return do(node) })
	}
	return group.Wait()
}

func (l *Lab) onClose(undo func() error) { l.undo = append(l.undo, undo) }

// repeat calls reconcile every second until Close.
func (l *Lab) repeat(what string, reconcile func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := reconcile(ctx); err != nil && ctx.Err() == nil {
				l.log.Printf("%s: %v", what, err)
			}
		}, time.Second)
	})
	l.onClose(func() error {
		cancel()
		running.Wait()
		return nil
	})
}

// patience is how long one part of the lab may take to come up. It is long because machines are busy.
const patience = 5 * time.Minute

// Await calls check until it returns nil. If the time runs out, it returns the last complaint.
func Await(ctx context.Context, limit time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// Most waits are short. In a long one, frequent checks would take the processor from what is being waited for.
	pauses := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 1.3, Cap: time.Second, Steps: math.MaxInt}
	var complaint error
	err := pauses.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if ctx.Err() == nil || complaint == nil {
			complaint = err
		}
		return err == nil, nil
	})
	if err != nil {
		return errors.Join(fmt.Errorf("waited up to %s: %w", limit, err), complaint)
	}
	return nil
}

// fill executes one of the embedded files as a template.
func fill(name string, data any) ([]byte, error) {
	t, err := template.ParseFS(files, name)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	err = t.Execute(&text, data)
	return []byte(text.String()), err
}

// writeConfig fills a template from config/ into a file of the same name in dir, and returns that file's path.
func writeConfig(dir, name string, data any) (string, error) {
	text, err := fill("config/"+name, data)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	return path, os.WriteFile(path, text, 0o600)
}

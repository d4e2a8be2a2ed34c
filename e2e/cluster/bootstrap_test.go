//go:build full

package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// An outcome is what one run of croft printed, on both streams, and its exit code.
type outcome struct {
	output string
	code   int
}

func (p *platform) command(ctx context.Context, args ...string) *exec.Cmd {
	return p.inCheckout(ctx, p.croft, args...)
}

func (p *platform) try(ctx context.Context, args ...string) outcome {
	cmd := p.command(ctx, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return outcome{err.Error(), -1}
	}
	return outcome{string(out), cmd.ProcessState.ExitCode()}
}

// shows returns an error unless the exit code is the one given and the output holds all of wanted.
func (o outcome) shows(code int, wanted ...string) error {
	missing := func(want string) bool { return !strings.Contains(o.output, want) }
	if o.code != code || slices.ContainsFunc(wanted, missing) {
		return fmt.Errorf("want exit %d and %q, got exit %d and:\n%s", code, wanted, o.code, o.output)
	}
	return nil
}

// watch runs croft until it prints a line that holds text, and then kills it.
func (p *platform) watch(ctx context.Context, text string, args ...string) error {
	ctx, kill := context.WithTimeout(ctx, rollout)
	defer kill()
	cmd := p.command(ctx, args...)
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return err
	}
	var seen []string
	for lines := bufio.NewScanner(output); lines.Scan(); seen = append(seen, lines.Text()) {
		if strings.Contains(lines.Text(), text) {
			kill()
			_ = cmd.Wait() // it was killed
			return nil
		}
	}
	neverPrinted := fmt.Errorf("croft %s never printed %q:\n%s", args[0], text, strings.Join(seen, "\n"))
	return errors.Join(cmd.Wait(), neverPrinted)
}

// bootstrap does what a new operator does: learns the deploy key from a first try, adds it, and tries again. That
// try is killed part-way, and a third finishes, and prints link among the platform's.
func (p *platform) bootstrap(ctx context.Context, link string) error {
	first := p.try(ctx, "bootstrap")
	err := first.shows(1, "*.in.example.com", "203.0.113.10", "it refuses the deploy key", "nothing was changed")
	if err != nil {
		return err
	}
	if _, err := p.Kubectl(ctx, "get", "namespace", "flux-system"); err == nil {
		return errors.New("a bootstrap whose checks failed has installed Flux")
	}
	printed := regexp.MustCompile(`ssh-ed25519 \S+`).FindString(first.output)
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(printed))
	if err != nil {
		return fmt.Errorf("read the deploy key: %w", err)
	}
	p.AddDeployKey(key)

	start := time.Now()
	if err := p.watch(ctx, "is ready (", "bootstrap"); err != nil {
		return err
	}
	last := p.try(ctx, "bootstrap", "--timeout="+rollout.String())
	log.Printf("bootstrap took %s:\n%s", time.Since(start).Round(time.Second), last.output)
	return last.shows(0, link, "admin@example.com", "croft secrets get users/admin --cluster")
}

func TestFullEveryKustomizationInTheTreeIsReady(t *testing.T) {
	p := shared(t)
	definition := regexp.MustCompile(`kind: Kustomization\nmetadata:\n  name: (\S+)`)
	var rendered []string
	must(t, filepath.WalkDir(p.checkout, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		text, err := os.ReadFile(path)
		for _, match := range definition.FindAllStringSubmatch(string(text), -1) {
			rendered = append(rendered, match[1])
		}
		return err
	}))
	slices.Sort(rendered)

	must(t, p.converge(t.Context()))
	all, err := p.kustomizations(t.Context())
	must(t, err)
	var ready []string
	for _, k := range all {
		ready = append(ready, k.Metadata.Name)
	}
	slices.Sort(ready)
	must(t, differs(rendered, ready))
}

func TestFullASecondBootstrapRestartsNothing(t *testing.T) {
	p := shared(t)
	names := func() (names []string) {
		pods, err := p.pods(t.Context())
		must(t, err)
		for _, pod := range pods {
			names = append(names, pod.Name)
		}
		return names
	}
	before := names()
	must(t, p.try(t.Context(), "bootstrap").shows(0, "The platform is ready."))
	must(t, differs(before, names()))
}

func TestFullAnotherPlatformIsRefused(t *testing.T) {
	other := *shared(t)
	var err error
	other.checkout, err = other.TempDir()
	must(t, err)
	must(t, other.try(t.Context(), "init").shows(0))
	must(t, other.try(t.Context(), "render").shows(0))
	for _, command := range []string{"bootstrap", "status", "logs"} {
		must(t, other.try(t.Context(), command).shows(2, "was bootstrapped from another platform"))
	}
}

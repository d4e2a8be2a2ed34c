package programs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

var goTool = tool{
	name:         "go",
	howToInstall: "install Go from https://go.dev/doc/install and try again",
	registry:     "the Go module proxy",
	mirror:       "GOPROXY",
	mismatch:     []string{"checksum mismatch"},
	unreachable: []string{
		"dial tcp", "proxyconnect", "i/o timeout", "TLS handshake timeout", "connection reset", "x509:",
		"502 Bad Gateway", "503 Service Unavailable", "504 Gateway Timeout",
	},
}

// goEnv overrides the user's settings that would break a build or aim it at another machine. None is empty, since
// the go command takes an empty variable from the user's `go env -w` file.
func goEnv(target platform) []string {
	return []string{
		"GO111MODULE=on", "GOWORK=off", "GOFLAGS=-buildvcs=false", "GOEXPERIMENT=,", "GOFIPS140=off", "CGO_ENABLED=0",
		"GOOS=" + target.os, "GOARCH=" + target.arch, "GOAMD64=v1", "GOARM64=v8.0",
		"GOGC=300", // trades some of the compiler's memory for a faster first run
	}
}

// A goSource builds a main package, in a module of its own.
type goSource struct {
	Package string `yaml:"package"`
	Version string `yaml:"version"`
	// Stamp is the VARIABLE=VALUE through which the linker tells the program its version.
	Stamp string `yaml:"stamp"`

	executable string
	// mod and sum are a pin's go.mod and go.sum. An app has neither, and is verified by the checksum database.
	mod, sum string
}

// goApp returns the source for an app's PACKAGE@VERSION.
func goApp(query string) (*goSource, error) {
	pkg, version, _ := strings.Cut(query, "@")
	if err := module.CheckImportPath(pkg); err != nil {
		return nil, fmt.Errorf("%w; write PACKAGE@VERSION", err)
	}
	if version == "" || module.CanonicalVersion(version) != version {
		return nil, fmt.Errorf("the version is not exact; write it in full, as in %s@v1.2.3", pkg)
	}
	return &goSource{Package: pkg, Version: version, executable: shortName(query)}, nil
}

// load reads the module from a pin's folder. Its files carry a suffix, since a nested module cannot be embedded.
func (s *goSource) load(name string, dir fs.FS) error {
	mod, modErr := fs.ReadFile(dir, "go.mod.txt")
	sum, sumErr := fs.ReadFile(dir, "go.sum.txt")
	s.executable, s.mod, s.sum = name, string(mod), string(sum)
	return errors.Join(modErr, sumErr)
}

func (s *goSource) query() string          { return s.Package + "@" + s.Version }
func (s *goSource) inputs(string) []string { return []string{s.query(), s.Stamp, s.mod, s.sum} }
func (s *goSource) command() []string      { return []string{s.executable} }
func (s *goSource) installer() tool        { return goTool }

func (s *goSource) install(ctx context.Context, j *job) error {
	env := append(goEnv(j.target), "GOTMPDIR="+j.scratch())
	run := func(args ...string) (string, error) {
		in := invocation{args: append([]string{j.installerPath}, args...), env: env, lock: j.lock, dir: j.scratch()}
		return goTool.run(ctx, in)
	}

	if s.mod == "" {
		if _, err := run("mod", "init", "app"); err != nil {
			return err
		}
		// Unlike `go install`, this works with a proxy that serves a version but not the list of versions.
		if _, err := run("get", "-tool", s.query()); err != nil {
			return err
		}
	} else {
		toolchain, err := s.writeModule(j.scratch())
		if err != nil {
			return err
		}
		env = append(env, "GOTOOLCHAIN="+toolchain)
	}

	// Loading the package downloads and verifies all that it imports, while other programs build.
	name, err := run("list", "-mod=readonly", "-f={{.Name}}", s.Package)
	if err != nil {
		return err
	}
	if strings.TrimSpace(name) != "main" {
		return fmt.Errorf("%s is a library; name the package that holds the program's main function", s.Package)
	}

	if !j.compiler.TryAcquire(1) {
		j.report(Queued, nil)
		if err := j.compiler.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	defer j.compiler.Release(1)
	j.report(Building, nil)
	build := []string{"build", "-mod=readonly", "-o", j.executable()}
	_, err = run(slices.Concat(build, s.buildFlags(), []string{s.Package})...)
	return err
}

func (s *goSource) buildFlags() []string {
	ldflags := "-s -w"
	if s.Stamp != "" {
		ldflags += " -X " + s.Stamp
	}
	return []string{"-trimpath", "-gcflags=all=-dwarf=false", "-ldflags=" + ldflags}
}

// writeModule puts a pin's module in dir, and returns the toolchain that its go line names.
func (s *goSource) writeModule(dir string) (string, error) {
	mod, err := modfile.ParseLax("go.mod.txt", []byte(s.mod), nil)
	if err != nil {
		return "", err
	}
	return "go" + mod.Go.Version, errors.Join(
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte(s.mod), 0o600),
		os.WriteFile(filepath.Join(dir, "go.sum"), []byte(s.sum), 0o600),
	)
}

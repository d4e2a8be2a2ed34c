package programs

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/croft/croft/internal/plan"
)

const (
	originFile = "SOURCE.md"
	sourceFile = "source.tar.gz"
)

//go:embed origin.md.tmpl
var originTemplates string

// Pack makes the bundle for Linux on arch, in the folder that holds that platform's croft. The programs come from the
// cache, where those that it lacks are built first. checkout is the folder of croft's own module.
func (c Cache) Pack(ctx context.Context, beside, arch, checkout string, progress func(Event)) error {
	p := packer{cache: c, target: platform{"linux", arch}, dir: filepath.Join(beside, bundleFolder)}
	if err := p.pack(ctx, builtin(), progress); err != nil {
		return err
	}
	if err := p.describeCroft(ctx, checkout); err != nil {
		return fmt.Errorf("list the modules in croft: %w", err)
	}
	return share(p.dir)
}

// A packer writes one bundle.
type packer struct {
	cache  Cache
	target platform
	dir    string
}

func (p packer) pack(ctx context.Context, pins catalog, progress func(Event)) error {
	if _, ok := micromambaPins[p.target]; !ok {
		return fmt.Errorf("no micromamba is pinned for %s", p.target)
	}
	cache, err := filepath.Abs(p.cache.Dir)
	if err != nil {
		return err
	}
	b := newBatch(nil, progress)
	var jobs []*job
	for name, e := range bundleEntries(cache, pins, p.target) {
		jobs = append(jobs, &job{batch: b, entry: e, name: name, wanted: []plan.Program{{Pin: name}}})
	}
	slices.SortFunc(jobs, func(a, b *job) int { return strings.Compare(a.name, b.name) })
	runAll(ctx, slices.DeleteFunc(slices.Clone(jobs), (*job).complete))

	if err := os.RemoveAll(p.dir); err != nil {
		return err
	}
	m := manifest{Platform: p.target.String()}
	for _, j := range jobs {
		if err := b.results[j.wanted[0]].Err; err != nil {
			return err
		}
		program, err := p.copyEntry(j.name, j.entry)
		if err == nil {
			err = p.describe(ctx, j.name, j.source)
		}
		if err != nil {
			return fmt.Errorf("pack %s: %w", j.name, err)
		}
		m.Programs = append(m.Programs, program)
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(p.dir, manifestFile), append(text, '\n'), 0o644)
}

func (p packer) copyEntry(name string, e entry) (bundledProgram, error) {
	program := bundledProgram{Name: name, Entry: filepath.Base(e.dir)}
	files, err := listFiles(e.dir)
	if err != nil {
		return program, err
	}
	for _, f := range files {
		from := filepath.Join(e.dir, f.Path)
		if from == e.marker() || from == e.contents() {
			continue
		}
		content, err := os.Open(from)
		if err != nil {
			return program, err
		}
		sum, err := writeFile(filepath.Join(p.dir, name, f.Path), content, f.Executable)
		content.Close()
		if err != nil {
			return program, err
		}
		program.Files = append(program.Files, bundledFile{Path: f.Path, Executable: f.Executable, SHA256: sum})
	}
	return program, nil
}

// A goOrigin is what a Go program's SOURCE.md says.
type goOrigin struct {
	Name, Package string
	// Build is the command that built a pinned program. croft's own is in its checkout.
	Build     string
	Modules   []compiledModule
	HasSource bool
}

// describe adds a program's licences, and says where its source is. If a licence demands it, it adds the source too.
func (p packer) describe(ctx context.Context, name string, src source) error {
	s, isGo := src.(*goSource)
	if !isGo {
		return p.writeOrigin(name, "micromamba", micromambaPins[p.target])
	}
	module, err := os.MkdirTemp("", "croft-pack-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(module)
	toolchain, err := s.writeModule(module)
	if err != nil {
		return err
	}
	run := p.goIn(ctx, module, "GOTOOLCHAIN="+toolchain)
	origin := goOrigin{Name: name, Package: s.Package}
	origin.Build = fmt.Sprintf("GOTOOLCHAIN=%s CGO_ENABLED=0 GOOS=%s GOARCH=%s go build '%s' -o %s %s",
		toolchain, p.target.os, p.target.arch, strings.Join(s.buildFlags(), "' '"), s.executable, s.Package)
	if origin.HasSource, err = p.addLicenses(run, &origin); err != nil {
		return err
	}
	if origin.HasSource {
		if _, err := run("mod", "vendor"); err != nil {
			return err
		}
		if err := compress(filepath.Join(p.dir, name, sourceFile), module, name); err != nil {
			return err
		}
	}
	return p.writeOrigin(name, "go", origin)
}

func (p packer) describeCroft(ctx context.Context, checkout string) error {
	origin := goOrigin{Name: "croft", Package: "./cmd/croft"}
	demandsSource, err := p.addLicenses(p.goIn(ctx, checkout), &origin)
	if err != nil {
		return err
	}
	if demandsSource {
		return errors.New("one is under a GNU licence, which croft's own does not allow for")
	}
	return p.writeOrigin(origin.Name, "go", origin)
}

// addLicenses writes a Go program's licences, and notes its modules in origin.
func (p packer) addLicenses(run goCommand, origin *goOrigin) (demandsSource bool, err error) {
	if origin.Modules, err = compiledModules(run, origin.Package); err != nil {
		return false, err
	}
	licenses, demandsSource, err := collectLicenses(origin.Modules)
	if err != nil {
		return false, err
	}
	_, err = writeFile(filepath.Join(p.dir, origin.Name, licensesFile), bytes.NewReader(licenses), false)
	return demandsSource, err
}

func (p packer) goIn(ctx context.Context, dir string, env ...string) goCommand {
	return func(args ...string) (string, error) {
		in := invocation{args: append([]string{"go"}, args...), env: append(goEnv(p.target), env...), dir: dir}
		return goTool.run(ctx, in)
	}
}

func (p packer) writeOrigin(name, kind string, facts any) error {
	var text bytes.Buffer
	if err := template.Must(template.New("").Parse(originTemplates)).ExecuteTemplate(&text, kind, facts); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(p.dir, name, originFile), text.Bytes(), 0o644)
}

// compress writes the files of dir to a tar.gz, in a folder named top. It records no time and no owner.
func compress(archive, dir, top string) error {
	var compressed bytes.Buffer
	gz := gzip.NewWriter(&compressed)
	tw := tar.NewWriter(gz)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		header := &tar.Header{Name: top + "/" + name, Mode: 0o644, Size: int64(len(content))}
		if err := tw.WriteHeader(header); err != nil {
			return err
		}
		_, err = tw.Write(content)
		return err
	})
	if err := errors.Join(err, tw.Close(), gz.Close()); err != nil {
		return err
	}
	return os.WriteFile(archive, compressed.Bytes(), 0o644)
}

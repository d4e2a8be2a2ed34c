package ops

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/croft/croft/internal/newfile"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree/scaffold"
)

// An InitResult says what [Project.Init] did, even if it then failed.
type InitResult struct {
	Files []InitFile
	// KeyPath is where the operator's key was saved, if one was made.
	KeyPath string
}

// An InitFile is one that a project starts with.
type InitFile struct {
	Path string
	// Existed is set if the file was left as it was.
	Existed bool
}

// Schema returns the JSON Schema of croft.yaml.
func Schema() ([]byte, error) { return spec.Schema(platform.Names()) }

// Init writes whichever of a project's first files are missing. It replaces a secrets file that is lost only if
// renewSecrets names the cluster's key.
func (p Project) Init(renewSecrets []string) (InitResult, error) {
	return p.initWith(spec.Starter(), scaffold.Files(), renewSecrets)
}

// initWith is [Project.Init] with a given croft.yaml, and the files that go beside it and its schema.
func (p Project) initWith(starter []byte, others []scaffold.File, renewSecrets []string) (InitResult, error) {
	lost := repo.CheckSecretsFile(p.Dir, p.Croft)
	if lost != nil && !slices.Contains(renewSecrets, sopsfile.ClusterKey) {
		return InitResult{}, lost
	}
	isOther := func(name string) bool { return name != sopsfile.ClusterKey }
	if lost == nil && len(renewSecrets) > 0 || slices.ContainsFunc(renewSecrets, isOther) {
		return InitResult{}, fmt.Errorf("--new-secret: init takes only %s, and only once %s is lost; "+
			"give any other name to %s render", sopsfile.ClusterKey, SecretsFile, p.Croft)
	}
	files, err := p.writeStarterFiles(starter, others)
	result := InitResult{Files: files}
	if err != nil {
		return result, err
	}

	created, err := sopsfile.Init(p.Dir)
	result.KeyPath = created.KeyPath
	for _, name := range created.Existing {
		result.Files = append(result.Files, InitFile{Path: name, Existed: true})
	}
	for _, name := range created.Wrote {
		result.Files = append(result.Files, InitFile{Path: name})
	}
	// A CA that was lost with the file is for the render to name.
	if err != nil || lost != nil || !slices.Contains(created.Wrote, sopsfile.FileName) {
		return result, err
	}
	return result, p.makeCA()
}

func (p Project) writeStarterFiles(starter []byte, others []scaffold.File) (done []InitFile, err error) {
	schema, err := Schema()
	if err != nil {
		return nil, err
	}
	files := []scaffold.File{
		{Path: spec.FileName, Content: starter},
		{Path: spec.SchemaFileName, Content: schema},
	}
	for _, file := range append(files, others...) {
		err := newfile.Write(filepath.Join(p.Dir, file.Path), file.Content, newfile.Shared)
		existed := errors.Is(err, fs.ErrExist)
		if err != nil && !existed {
			return done, err
		}
		done = append(done, InitFile{Path: file.Path, Existed: existed})
	}
	return done, nil
}

// makeCA makes the private CA, if croft.yaml says enough for that. Otherwise the first render does.
func (p Project) makeCA() error {
	s, _ := spec.Load(p.Dir) // its mistakes are for the commands that use it to report
	if s == nil || !s.UsesPrivateCA() || len(s.Domain.References()) > 0 {
		return nil
	}
	store, err := sopsfile.Open(p.Dir)
	if err != nil {
		return err
	}
	_, err = store.Update(func(values secrets.Values) error {
		_, err := values.FillAuthority(string(s.Domain))
		return err
	})
	return err
}

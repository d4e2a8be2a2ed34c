package sopsfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/stores/dotenv"
	"github.com/getsops/sops/v3/stores/ini"
	sopsjson "github.com/getsops/sops/v3/stores/json"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/textfile"
)

// These find the digest and the age recipients of a SOPS file, in any of its formats.
var (
	digestField    = regexp.MustCompile(`mac["']?\s*[:=]\s*["']?ENC\[`)
	recipientField = regexp.MustCompile(`recipient["']?\s*[:=]\s*(?:[|>]-?\s+)?["']?(age1\w+|ssh-\S+ [\w+/=]+)`)
)

// An ownFile is one that the user has encrypted with the sops command, such as a Secret among an app's manifests.
type ownFile struct {
	path       string
	content    []byte
	recipients []string
}

// ownFiles finds the user's SOPS files by their content, since they may have any name. It follows no link.
func (f Folder) ownFiles() (found []ownFile, err error) {
	folder := os.DirFS(f.Dir)
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return ignoreUnreadable(err)
		case entry.IsDir() && name != "." && !belongsToRepository(folder, name):
			return fs.SkipDir
		case !entry.Type().IsRegular() || name == FileName:
			return nil
		}
		if info, err := entry.Info(); err != nil || info.Size() > maxFileSize {
			return ignoreUnreadable(err)
		}
		content, err := fs.ReadFile(folder, name)
		if err != nil || !strings.Contains(string(content), "ENC[") {
			return ignoreUnreadable(err)
		}
		if digestField.Match(content) && !f.IsGenerated(name, content) {
			file := ownFile{path: name, content: content}
			for _, match := range recipientField.FindAllSubmatch(content, -1) {
				file.recipients = append(file.recipients, string(match[1]))
			}
			found = append(found, file)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("look for SOPS files: %w", err)
	}
	return found, nil
}

// ignoreUnreadable passes over what git could not commit either.
func ignoreUnreadable(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// belongsToRepository is false for git's own folder, for another checkout, and for a folder that ignores all that it
// holds, as a render's staging folder does.
func belongsToRepository(folder fs.FS, dir string) bool {
	_, err := fs.Lstat(folder, path.Join(dir, ".git"))
	isCheckout := err == nil
	ignored, _ := fs.ReadFile(folder, path.Join(dir, ".gitignore"))
	return path.Base(dir) != ".git" && !isCheckout && string(ignored) != "*\n"
}

// reviseOwnFiles takes the former keys off the user's files, and gives the newcomer those that the cluster can open.
func (f Folder) reviseOwnFiles(file *document, values secrets.Values, newcomer string) ([]replacement, error) {
	own, err := f.ownFiles()
	if err != nil {
		return nil, err
	}
	ring := findKeys()
	for name, value := range values {
		if name == ClusterKey || strings.HasPrefix(name, formerClusterPrefix) {
			ring.add(name, value)
		}
	}
	var writes []replacement
	for _, candidate := range own {
		var content []byte
		lacksNewcomer := newcomer != "" && !slices.Contains(candidate.recipients, newcomer)
		switch {
		case slices.ContainsFunc(candidate.recipients, file.isFormer):
			if content, err = candidate.withoutFormerKeys(file, ring); err != nil {
				return nil, fmt.Errorf("%s opens with a key that a removed operator has, and croft cannot encrypt it "+
					"again: %w; move it out of this folder, run the command again, and then make it anew with sops",
					candidate.path, err)
			}
		case lacksNewcomer && slices.Contains(candidate.recipients, file.cluster):
			// If this fails, the newcomer can still open the file with the cluster's key.
			content, _ = candidate.with(newcomer, ring)
		}
		if content != nil {
			writes = append(writes, replacement{path: candidate.path, after: content})
		}
	}
	return writes, nil
}

// An openFile is a user's file, still encrypted, with its data key and the store for its format.
type openFile struct {
	tree    sops.Tree
	dataKey []byte
	store   sops.Store
}

func (o ownFile) open(ring keyring) (openFile, error) {
	// JSON is also YAML, so it comes first. SOPS keeps a binary file as JSON.
	for _, store := range []sops.Store{
		sopsjson.NewStore(&config.NewStoresConfig().JSON),
		yamlStore,
		dotenv.NewStore(&config.DotenvStoreConfig{}),
		ini.NewStore(&config.INIStoreConfig{}),
	} {
		tree, err := store.LoadEncryptedFile([]byte(textfile.WithLF(string(o.content))))
		if err != nil {
			continue
		}
		if len(tree.Metadata.KeyGroups) != 1 {
			return openFile{}, errors.New("it has several groups of keys")
		}
		dataKey := ring.open(tree.Metadata.KeyGroups[0])
		if dataKey == nil {
			return openFile{}, errors.New("neither your key nor the cluster's opens it")
		}
		return openFile{tree, dataKey, store}, nil
	}
	return openFile{}, errors.New("it is not a valid SOPS file")
}

func (o ownFile) with(recipient string, ring keyring) ([]byte, error) {
	opened, err := o.open(ring)
	if err != nil {
		return nil, err
	}
	if err := shareDataKey(&opened.tree.Metadata, opened.dataKey, recipient); err != nil {
		return nil, err
	}
	return opened.store.EmitEncryptedFile(opened.tree)
}

func (o ownFile) withoutFormerKeys(file *document, ring keyring) ([]byte, error) {
	opened, err := o.open(ring)
	if err != nil {
		return nil, err
	}
	recipients, err := recipientsOf(opened.tree.Metadata.KeyGroups)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(recipients, file.isFormerCluster) && !slices.Contains(recipients, file.cluster) {
		recipients = append(recipients, file.cluster)
	}
	if recipients = slices.DeleteFunc(recipients, file.isFormer); len(recipients) == 0 {
		return nil, errors.New("it is encrypted to nobody else")
	}
	if _, err := replaceDataKey(&opened.tree, opened.dataKey, recipients); err != nil {
		return nil, err
	}
	return opened.store.EmitEncryptedFile(opened.tree)
}

// OwnFilesOf names the user's SOPS files that a recipient could open, with their own key or the cluster's. It needs no
// key.
func (f Folder) OwnFilesOf(store *Store, recipient string) (paths []string, err error) {
	own, err := f.ownFiles()
	for _, candidate := range own {
		if hasKey(candidate.recipients, recipient) || hasKey(candidate.recipients, store.file.cluster) {
			paths = append(paths, candidate.path)
		}
	}
	return paths, err
}

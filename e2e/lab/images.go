//go:build full

package lab

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/programs"
)

// An image is an entry of config/images.yaml.
type image struct {
	// Name is empty for a program that croft pins.
	Name string
	// Fake marks a pinned program that the lab has only a stand-in for.
	Fake bool
	// Path is where the executable goes. With Prefix, its whole conda prefix goes in instead, where it is on this
	// machine, because a prefix cannot be moved.
	Path   string
	Prefix bool
	// Shell adds BusyBox, where the real image has a shell.
	Shell bool
	// Locales names those of this machine that the image gets too.
	Locales []string
	// Files maps paths to embedded files, Links to their targets, and Programs to other programs.
	Files, Links, Programs map[string]string
	Folders                []string
	Config                 imageConfig
}

// An imageConfig says how a container starts, in the words of the OCI.
type imageConfig struct {
	Entrypoint []string `yaml:"Entrypoint"`
	Cmd        []string `yaml:"Cmd"`
	Env        []string `yaml:"Env"`
	User       string   `yaml:"User"`
	WorkingDir string   `yaml:"WorkingDir"`
}

// loadImages returns the images by the name of their program.
func loadImages() (map[string]image, error) {
	text, err := files.ReadFile("config/images.yaml")
	if err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var images map[string]image
	err = decoder.Decode(&images)
	return images, err
}

func (l *Lab) loadImagesIntoNodes(ctx context.Context) error {
	images, err := loadImages()
	if err != nil {
		return err
	}
	applets, err := l.Workstation.Run(ctx, l.programs["busybox"], "--list")
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(3) // an import mostly waits for the disk, and holds its image in memory
	for program, image := range images {
		group.Go(func() error { return l.loadImage(ctx, program, image, strings.Fields(applets)) })
	}
	return group.Wait()
}

func (l *Lab) loadImage(ctx context.Context, program string, im image, applets []string) error {
	archive, err := l.makeImage(program, im, applets)
	if err != nil {
		return fmt.Errorf("make the image of %s: %w", program, err)
	}
	return l.onEachNode(func(n *Node) error {
		cmd := n.Command(ctx, "ctr", "--namespace=k8s.io", "images", "import", "-")
		cmd.Stdin = bytes.NewReader(archive)
		if _, err := Output(cmd); err != nil {
			return fmt.Errorf("import the image of %s: %w", program, err)
		}
		return nil
	})
}

func (l *Lab) makeImage(program string, im image, applets []string) (archive []byte, err error) {
	if im.Name == "" {
		if im.Name, err = programs.Image(program); err != nil {
			return nil, err
		}
	}
	root := newLayer()
	executable, path := l.programs[program], systemPath
	if im.Prefix {
		bin := filepath.Dir(executable)
		root.copyPrefix(filepath.Dir(bin))
		path = bin + ":" + path
	} else {
		root.copy(im.Path, executable)
	}
	root.copyLibcFor(executable)
	if im.Shell {
		root.copy("/bin/busybox", l.programs["busybox"])
		for _, applet := range applets {
			if applet != "busybox" {
				root.link("/bin/"+applet, "busybox")
			}
		}
	}
	for _, locale := range im.Locales {
		root.copyPrefix("/usr/lib/locale/" + locale)
	}
	root.copy("/etc/passwd", l.file("config/passwd"))
	// The lab's CA stands for the public ones.
	root.copy("/etc/ssl/certs/ca-certificates.crt", l.authority.file())
	root.folder("/tmp", 0o1777)
	for _, name := range im.Folders {
		root.folder(name, 0o755)
	}
	for name, source := range im.Files {
		root.copy(name, l.file(source))
	}
	for name, other := range im.Programs {
		root.copy(name, l.programs[other])
		root.copyLibcFor(l.programs[other])
	}
	for name, target := range im.Links {
		root.link(name, target)
	}
	im.Config.Env = append(im.Config.Env, "PATH="+path)
	return root.archive(im.Name, im.Config)
}

package installers

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A Lead is a file that falls short of showing that something is installed, but because of which nobody can be sure
// that it is not.
type Lead struct {
	File string
	// Opaque is set if the file installs something that the checkout does not show, and Source then names that.
	Opaque bool
	Source string
	// withoutFlux is set if that has none of Flux's objects.
	withoutFlux bool
	// found holds what the file names, if it is not opaque.
	found *scan
}

// MayInstall returns a lead to a project's CRDs, or nil.
func (e *Evidence) MayInstall(project Project) *Lead {
	return e.firstLead(false, func(s *scan) bool { return s.installs(project) || s.appliesRelease(project) })
}

// MayMake returns a lead to an object, or nil.
func (e *Evidence) MayMake(id fluxbuild.ID) *Lead {
	isOfFlux := strings.HasSuffix(id.Type, ".toolkit.fluxcd.io")
	return e.firstLead(isOfFlux, func(s *scan) bool { return s.makes(id) })
}

// AppliesRelease reports whether an installer applies one of a project's HelmReleases. kubectl applies what it can, so
// the release then runs although its Kustomization is stuck.
func (e *Evidence) AppliesRelease(project Project) bool { return e.scan().appliesRelease(project) }

func (s *scan) appliesRelease(project Project) bool {
	return slices.ContainsFunc(project.releases, func(name string) bool {
		return s.objects[object{"HelmRelease", name}]
	})
}

// firstLead prefers a file that names what is sought to one that may install anything.
func (e *Evidence) firstLead(isOfFlux bool, shows func(*scan) bool) *Lead {
	leads := e.leads()
	i := slices.IndexFunc(leads, func(l *Lead) bool { return !l.Opaque && shows(l.found) })
	if i < 0 {
		i = slices.IndexFunc(leads, func(l *Lead) bool { return l.Opaque && (!isOfFlux || !l.withoutFlux) })
	}
	if i < 0 {
		return nil
	}
	return leads[i]
}

// findLeads uses the scan's caches of files, which nothing else does once the scan is finished.
func (s *scan) findLeads() []*Lead {
	var leads []*Lead
	for _, i := range s.installers {
		if !i.file.unbuilt {
			continue
		}
		for _, step := range stepsOf(i.document) {
			r := resolver{scan: s.blank(), file: i.file, step: step, unbuilt: s.unbuilt, seen: map[string]bool{}}
			sources := sourcesIn(i.file, step)
			if at := slices.IndexFunc(sources, r.isOpaque); at >= 0 {
				leads = append(leads, &Lead{File: i.file.name, Opaque: true, Source: describeSource(sources[at])})
			} else if len(r.seen) > 0 {
				leads = append(leads, &Lead{File: i.file.name, found: r.scan})
			}
		}
	}
	for _, f := range s.unbuilt {
		if isTerraform(f.name) {
			leads = append(leads, s.remoteModules(f)...)
		} else if s.importsInstaller(f) {
			leads = append(leads, &Lead{File: f.name, Opaque: true, Source: "the code that it imports"})
		}
		if !f.isProse {
			continue
		}
		if commands := commandsIn(s.checkout.Head(f.name, maxRead)); commands != "" {
			found := s.blank()
			found.addInstaller(f, document{text: commands})
			leads = append(leads, &Lead{File: f.name, found: found})
		}
	}
	return leads
}

// describeSource gives only the end of an address, since the rest may hold a login.
func describeSource(source string) string {
	source, _, _ = strings.Cut(source, "?")
	// The end of an address without a path is its host, which the login stands before.
	if _, rest, isRemote := strings.Cut(source, "://"); isRemote && !strings.Contains(strings.Trim(rest, "/"), "/") {
		source = rest[strings.LastIndex(rest, "@")+1:]
	}
	if strings.Contains(path.Base(source), "${}") {
		return "a computed value"
	}
	return path.Base(source)
}

// blank returns a scan of the same checkout that has found nothing yet.
func (s *scan) blank() *scan {
	blank := newScan(s.checkout)
	blank.paths, blank.files, blank.preparing = s.paths, s.files, s.preparing
	return blank
}

var (
	codeSpan = regexp.MustCompile("`([^`]+)`")
	// setUp fits a line that gives a later command its argument.
	setUp = regexp.MustCompile(`^\s*(?:\$ )?(?:(?:export )?\w+=|for \w+ in |curl |wget )`)
)

// commandsIn returns the commands that install something in the code blocks and spans of a page of prose.
func commandsIn(page string) string {
	var commands, preparations []string
	fenced := false
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(page)) {
		content := strings.TrimSpace(line)
		var code []string
		switch {
		case strings.HasPrefix(content, "```") || strings.HasPrefix(content, "~~~"):
			fenced = !fenced
		case fenced || strings.HasPrefix(line, "    ") && !strings.Contains(line, "`"):
			code = []string{content}
		case strings.Contains(line, "`"):
			for _, match := range codeSpan.FindAllStringSubmatch(line, -1) {
				code = append(code, match[1])
			}
		}
		for _, command := range code {
			if isAct(command) && !isRehearsal(command) {
				commands = append(commands, command)
			} else if fenced && setUp.MatchString(command) {
				preparations = append(preparations, command)
			}
		}
	}
	if text := strings.Join(commands, "\n"); !strings.Contains(text, "$") {
		return text
	}
	return strings.Join(append(preparations, commands...), "\n")
}

var (
	rehearses = newPattern("dry-run template show", `--dry-run|\b(?:template|show crds)\s`)
	feeds     = newPattern("|", `\|.*\s(?:apply|create|replace)\b`)
)

// isRehearsal reports whether a command only prints or tries what it would install.
func isRehearsal(command string) bool {
	lower := strings.ToLower(command)
	last := lower[strings.LastIndex(lower, "|")+1:]
	return rehearses.fits(lower) && (!feeds.fits(lower) || strings.Contains(last, "--dry-run"))
}

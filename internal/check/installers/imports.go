package installers

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/words"
)

// clusterWords are in the name of code from elsewhere that may set up a cluster.
var clusterWords = strings.Fields(`kube kubernetes kubespray eks aks gke rke talos openshift helm charts flux gitops
	cluster addons crds manifests bootstrap platform infra infrastructure homelab`)

func mayTouchCluster(name string) bool {
	return words.Has(name, clusterWords...) || containsAny(strings.ToLower(name), []string{"k8s", "k3s", "k0s"})
}

var (
	moduleSource = regexp.MustCompile(`\bsource\s*=\s*"([^"]+)"`)
	// clusterProvider fits the providers without which a module cannot reach into a cluster that it does not make.
	clusterProvider = regexp.MustCompile(`(?m)^provider\s+"(?:kubernetes|helm|kubectl|kustomization)"`)
	// galaxyName fits a line that gives a role or a playbook as OWNER.NAME, or by its repository.
	galaxyName = regexp.MustCompile(
		`^[\s-]*(?:(?:name|role|src|[\w.]*import_playbook):\s*)?` +
			`["']?(\w+(?:\.\w+){1,2}|(?:git[@+]|https://)\S+?)["']?$`)
	// plainRoles are libraries, and roles that install a distribution and only what their variables add.
	plainRoles = strings.Fields(`kubernetes.core community. xanmanning.k3s ansible-role-k3s k3sup geerlingguy.
		.yml .yaml .j2`)
	flakeInput = regexp.MustCompile(`\burl\s*=\s*"((?:github:|gitlab:|git\+)[^"]+)"`)
	// installingCalls are in a program that installs whatever charts or manifests it is handed.
	installingCalls = strings.Fields("action.NewInstall( InstallOrUpgradeChart( install_or_upgrade_release( " +
		"create_from_yaml( create_from_directory(")
)

// importsInstaller reports whether a file runs code from elsewhere that may install anything: a submodule, a role
// from Ansible Galaxy, a Nix flake, or Helm as a library.
func (s *scan) importsInstaller(f *file) bool {
	return slices.ContainsFunc(f.documents, func(d document) bool {
		switch {
		case d.isManifest():
			return false
		case path.Base(f.name) == ".gitmodules":
			return s.hasAbsentSubmodule(f, d)
		case isProgram(f.name):
			return containsAny(d.text, installingCalls)
		case path.Ext(f.name) == ".nix":
			return slices.ContainsFunc(flakeInput.FindAllStringSubmatch(d.text, -1), func(match []string) bool {
				return mayTouchCluster(match[1])
			})
		}
		listsRoles := strings.Contains(d.text, "- src:") && !strings.Contains(d.text, "dest:")
		isAnsible := listsRoles || containsAny(d.text, []string{"roles:", "_role:", "import_playbook:"})
		return isAnsible && slices.ContainsFunc(d.lines(), func(line string) bool {
			match := galaxyName.FindStringSubmatch(line)
			return match != nil && mayTouchCluster(match[1]) && !containsAny(match[1], plainRoles)
		})
	})
}

// hasAbsentSubmodule passes over one that is checked out, whose files speak for themselves.
func (s *scan) hasAbsentSubmodule(f *file, d document) bool {
	for section := range strings.SplitSeq(d.text, "[submodule") {
		fields := wordsOf(section)
		at := slices.Index(fields, "path") + 1
		if at == 0 || at == len(fields) {
			continue
		}
		if mayTouchCluster(section) && !s.paths().has(path.Join(path.Dir(f.name), fields[at])) {
			return true
		}
	}
	return false
}

// publicModule fits the address of a module in Terraform's public registry.
var publicModule = regexp.MustCompile(`^[\w-]+/[\w-]+/\w+(?://|$)`)

// remoteModules returns a lead for each Terraform module from elsewhere that may install something. A public one is
// taken at its name, and has a cluster's Flux objects only if it is about Flux or is handed manifests or charts.
func (s *scan) remoteModules(f *file) []*Lead {
	var leads []*Lead
	folder := path.Dir(f.name)
	for _, d := range f.documents {
		lines := d.lines()
		for i, line := range lines {
			name, isModule := strings.CutPrefix(line, `module "`)
			if !isModule {
				continue
			}
			block := line + "\n" + strings.Join(blockBelow(lines, i), "\n")
			match := moduleSource.FindStringSubmatch(block)
			if match == nil || strings.HasPrefix(match[1], ".") && s.paths().has(path.Join(folder, match[1])) {
				continue
			}
			isPublic := publicModule.MatchString(match[1])
			if mayTouchCluster(line+" "+match[1]) || !isPublic && s.reachesCluster(folder) {
				name, _, _ = strings.Cut(name, `"`)
				mayHaveFlux := containsAny(strings.ToLower(block), strings.Fields("flux gitops manifest kustomiz helm"))
				leads = append(leads, &Lead{
					File: f.name, Opaque: true, Source: "the module " + name, withoutFlux: isPublic && !mayHaveFlux,
				})
			}
		}
	}
	return leads
}

func (s *scan) reachesCluster(folder string) bool {
	return slices.ContainsFunc(s.paths().folders[folder], func(name string) bool {
		return isTerraform(name) && slices.ContainsFunc(s.file(name).documents, func(d document) bool {
			return clusterProvider.MatchString(d.text)
		})
	})
}

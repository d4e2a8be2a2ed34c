package rules

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/fluxbuild"
)

var buildFailed = &check.Rule{
	Name:    "build-failed",
	Summary: "A Kustomization cannot be built.",
	Doc: `Flux applies nothing of a Kustomization whose build fails. The usual causes are a path that does not exist,
broken YAML, a file that is no manifest in a folder that Flux scans, a patch that does not fit, and a variable in a
resources entry, where none is substituted.

Each is an error at the offending line, and the rest is still checked. A Kustomization without spec.path builds the
whole repository, itself included: that is one error, or one warning if the build succeeds. What Flux drops without
failing is a warning: an unknown field in the kustomization.yaml at spec.path itself, and every document but the first
of a file that was saved as UTF-16.

A FluxInstance's sync.path that does not exist is an error if it is a typo for a cluster's folder or its URL is
the checkout's remote. That is a warning if the cluster has another root and does not apply the instance.

A missing file is a warning too if Flux may be given other files than the checkout has: by an OCIRepository, a Bucket,
another branch or repository, or a source that is only guessed to be this one.`,
	Run: func(p *check.Pass) {
		reportProblems(p, fluxbuild.BuildFailed, fluxbuild.Dropped)
	},
}

var fileNotInArtifact = &check.Rule{
	Name:    "file-not-in-artifact",
	Summary: "A file is in the checkout, but Flux never receives it.",
	Doc: `Flux builds from an artifact, which lacks symbolic links and whatever .sourceignore or the source's
spec.ignore hides. With no pattern at all it also lacks images, archives and CI files; a single pattern turns those
defaults off. So a build can work on your machine and fail in the cluster.

It is an error, which names the pattern or the link. It is a warning where build-failed gives one for a missing file.`,
	Run: func(p *check.Pass) { reportProblems(p, fluxbuild.NotInArtifact) },
}

func reportProblems(p *check.Pass, kinds ...fluxbuild.ProblemKind) {
	for _, problem := range p.StartProblems {
		if slices.Contains(kinds, problem.Kind) {
			p.ReportUnless(problem.Doubt, nil, problem.At, problem.Fix, "%s", problem.Message)
		}
	}
	for _, k := range p.Kustomizations {
		repeatsMuch := countRepeats(k) > mostRepeats
		for _, problem := range k.Problems {
			problem.Doubt = cmp.Or(problem.Doubt, doubtOfKustomize(p, k, problem))
			format, args := "%s", []any{problem.Message}
			if problem.On.Name != "" {
				format, args = "%s: %s", []any{problem.On, problem.Message}
			}
			switch {
			case !slices.Contains(kinds, problem.Kind):
			case problem.Kind == fluxbuild.Dropped:
				p.Report(check.Warning, problem.At, problem.Fix, format, args...)
			case problem.IsRepeat && repeatsMuch:
				p.ReportUnless(problem.Doubt, k.ID, problem.At,
					problem.Fix+" Since there are many, see first whether the path of "+k.String()+" is too wide.",
					format, args...)
			default:
				p.ReportUnless(problem.Doubt, causeOfProblem(problem), problem.At, problem.Fix, format, args...)
			}
		}
	}
}

// doubtOfKustomize names a Flux whose kustomize is too old to have a problem.
func doubtOfKustomize(p *check.Pass, k *fluxbuild.Kustomization, problem fluxbuild.Problem) fluxbuild.Doubt {
	if !problem.SinceKustomize5 {
		return fluxbuild.Doubt{}
	}
	flux := p.FluxIn(k.Target)
	if !flux.PredatesKustomize5() {
		return fluxbuild.Doubt{}
	}
	return fluxbuild.Unless("Flux is still %s, as %s says", flux.Release(), flux.StatedAt.Position())
}

// mostRepeats is the most repeats in one build that are taken for separate mistakes. More come of a path that holds a
// base and its overlays, or several clusters.
const mostRepeats = 3

func countRepeats(k *fluxbuild.Kustomization) int {
	causes := map[any]bool{}
	for _, problem := range k.Problems {
		if problem.IsRepeat {
			causes[cmp.Or(causeOfProblem(problem), any(problem.At.Position()))] = true
		}
	}
	return len(causes)
}

// causeOfProblem makes one mistake of a line that sets a namespace, however many objects it makes the same, and
// one of a file that repeats the objects of another, or a folder that repeats the files of another.
func causeOfProblem(problem fluxbuild.Problem) any {
	if first, second := problem.Copies[0], problem.Copies[1]; first != "" {
		if path.Base(first) == path.Base(second) {
			return [2]string{path.Dir(first), path.Dir(second)}
		}
		return problem.Copies
	}
	if field := problem.At.Path(); field == "namespace" || field == "spec.targetNamespace" {
		return problem.At.Position()
	}
	return nil
}

var unlistedFile = &check.Rule{
	Name:    "unlisted-file",
	Summary: "A manifest lies beside a kustomization.yaml that does not list it.",
	Doc: `Where there is a kustomization.yaml, only what it lists is applied, and nothing says that a file was left out.

It is a warning. There is none if any build uses the file, if another kustomization file names it, or if the entry is
there but commented out, which is the way to say that it is left out on purpose.`,
	Run:             runUnlistedFile,
	WholeRepository: true,
}

func runUnlistedFile(p *check.Pass) {
	used, listers := map[string]bool{}, map[string]*fluxbuild.Kustomization{}
	lists := map[string]string{}
	for _, c := range p.Repository.Clusters {
		for _, k := range c.Kustomizations {
			for _, file := range k.Reads() {
				used[file] = true
			}
			for _, file := range k.KustomizationFiles() {
				listers[path.Dir(file)], lists[path.Dir(file)] = k, file
			}
		}
	}
	var mentioned map[string]bool
	for _, file := range p.Repository.Files() {
		k := listers[path.Dir(file)]
		if k == nil || used[file] || !fluxbuild.IsYAML(file) {
			continue
		}
		documents, _ := p.Repository.Documents(file)
		i := slices.IndexFunc(documents, func(d fluxbuild.Value) bool {
			apiVersion := d.Get("apiVersion")
			isObject := apiVersion.Exists() && d.Get("metadata", "name").Exists()
			return isObject && !strings.Contains(apiVersion.Text(), "kustomize.config.k8s.io")
		})
		declaresCluster := func(c *fluxbuild.Cluster) bool { return c.HasRootIn(file) }
		if i < 0 || k.Hides(file) || slices.ContainsFunc(p.Repository.Clusters, declaresCluster) {
			continue
		}
		if mentioned == nil {
			mentioned = mentionedFiles(p.Repository.Checkout)
		}
		// The search for names stops at a space.
		list, _ := p.Repository.Text(lists[path.Dir(file)])
		mentionedWithSpace := strings.Contains(path.Base(file), " ") && strings.Contains(list.Text(), path.Base(file))
		if !mentioned[file] && !mentionedWithSpace {
			p.Report(check.Warning, documents[i].Get("apiVersion"),
				"List it there, or delete it. To keep it unused, list it in a comment.",
				"%s does not list %s, so Flux never applies it", lists[path.Dir(file)], path.Base(file))
		}
	}
}

var yamlFileName = regexp.MustCompile(`[^\s"'=,\[#]+\.ya?ml`)

// mentionedFiles returns the files that any kustomization file names, reached or not, even in a comment.
func mentionedFiles(checkout *fluxbuild.Checkout) map[string]bool {
	mentioned := map[string]bool{}
	for _, file := range checkout.Files() {
		if strings.HasPrefix(strings.ToLower(path.Base(file)), "kustomization") {
			text, _ := checkout.Text(file)
			for _, name := range yamlFileName.FindAllString(text.Text(), -1) {
				mentioned[path.Join(path.Dir(file), strings.TrimPrefix(name, "-"))] = true
			}
		}
	}
	return mentioned
}

var patchMatchesNothing = &check.Rule{
	Name:    "patch-matches-nothing",
	Summary: "A patch's target names an object that is not there.",
	Doc: `Kustomize says nothing when a target matches no object. The usual causes are a wrong group or version, and a
namespace that the object is given only after the patch has been tried.

It is a warning, if the patch matches in none of the builds that use it. A target without a name, or with a wildcard
in it, is a default for whatever may come, and need not match.`,
	Run:             runPatchMatchesNothing,
	WholeRepository: true,
}

func runPatchMatchesNothing(p *check.Pass) {
	var patches []fluxbuild.TargetedPatch
	for _, c := range p.Repository.Clusters {
		for _, k := range c.Kustomizations {
			patches = append(patches, k.TargetedPatches()...)
		}
	}
	if !slices.ContainsFunc(patches, func(patch fluxbuild.TargetedPatch) bool { return !patch.Matched }) {
		return
	}
	// A patch needs no finding once it has matched in some build, or has been reported.
	done := map[fluxbuild.Position]bool{}
	for _, patch := range patches {
		if patch.Matched {
			done[patch.Target.Position()] = true
		}
	}
	for _, patch := range patches {
		if at := patch.Target.Position(); !done[at] {
			done[at] = true
			var terms []string
			for key, value := range patch.Target.Fields() {
				terms = append(terms, key+" "+value.Text())
			}
			p.Report(check.Warning, patch.Target,
				"Correct the target, or remove the patch. Kind and name are usually enough.",
				"no object has %s when this patch is tried, so it does nothing", strings.Join(terms, ", "))
		}
	}
}

package charts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/check/charts/helm"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

// Renderings holds what came of each HelmRelease's chart.
type Renderings map[*fluxbuild.Object]*Rendering

// Render renders the releases of a repository's clusters, and adds what they make to each cluster's objects.
//
//  1. Each chart is fetched, and each release's values are merged.
//  2. The charts that may bring CRDs are rendered.
//  3. The others are rendered, knowing of those CRDs. One of the first is rendered again only if it asks about them.
//  4. The objects get their namespaces, and join the cluster.
func Render(ctx context.Context, client *helm.Client, repository *fluxbuild.Repository) (Renderings, error) {
	shared := &renderer{client: client}
	var all []*job
	jobs, served := map[*fluxbuild.Cluster][]*job{}, map[*fluxbuild.Cluster]capabilities{}
	for _, c := range repository.Clusters {
		served[c] = capabilities{}
		served[c].add(c.Objects)
		for _, r := range ReleasesOf(c, nil) {
			if c.Find(r.ID) == r.Object {
				j := &job{renderer: shared, release: r, cluster: c}
				j.source, j.chartSpec, j.sourceErr = sourceOf(repository, c, r)
				all, jobs[c] = append(all, j), append(jobs[c], j)
			}
		}
	}
	each(all, func(j *job) {
		j.prepare(ctx)
		if j.chart != nil && j.chart.HasCRDs {
			j.render(ctx, served[j.cluster])
		}
	})
	for _, j := range all {
		served[j.cluster].add(slices.Concat(j.result.Objects, j.result.Tentative))
	}
	each(all, func(j *job) {
		if j.chart != nil {
			j.render(ctx, served[j.cluster])
		}
	})
	renderings := Renderings{}
	for _, c := range repository.Clusters {
		join(c, jobs[c], renderings)
	}
	return renderings, ctx.Err()
}

func each(jobs []*job, work func(*job)) {
	// This many may wait for the network. The client runs one helm on each core.
	const atOnce = 32
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, j := range jobs {
		group.Go(func() error {
			work(j)
			return nil
		})
	}
	_ = group.Wait() // no job returns an error
}

// A renderer does each fetch and each render once, for all releases and clusters.
type renderer struct {
	client          *helm.Client
	charts, renders sync.Map
}

func once[V any](results *sync.Map, key any, work func() (V, error)) (V, error) {
	result, _ := results.LoadOrStore(key, sync.OnceValues(work))
	return result.(func() (V, error))()
}

// A fetched is a chart in the cache.
type fetched struct {
	*helm.Chart
	*helm.Survey
}

func (r *renderer) fetch(ctx context.Context, source helm.Source) (*fetched, error) {
	return once(&r.charts, source, func() (*fetched, error) {
		chart, err := r.client.Fetch(ctx, source)
		if err != nil {
			return nil, err
		}
		survey, err := r.client.Survey(chart)
		if err != nil {
			return nil, err
		}
		return &fetched{chart, survey}, nil
	})
}

func (r *renderer) template(
	ctx context.Context, chart *fetched, request helm.Request, values fluxbuild.Value,
) (fluxbuild.Manifests, error) {
	var err error
	if request.Values, err = json.Marshal(values.Data()); err != nil {
		return nil, fmt.Errorf("its values are not JSON: %w", err)
	}
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	type key struct {
		chart   *fetched
		request string
	}
	return once(&r.renders, key{chart, string(encoded)}, func() (fluxbuild.Manifests, error) {
		text, err := r.client.Render(ctx, chart.Chart, request)
		if err != nil {
			return nil, err
		}
		manifests, err := fluxbuild.ReadManifests(text)
		if err != nil {
			return nil, fmt.Errorf("what the chart renders cannot be read: %w", err)
		}
		return manifests, nil
	})
}

// A job is the rendering of one release.
type job struct {
	*renderer
	release *Release
	cluster *fluxbuild.Cluster

	source    helm.Source
	chartSpec fluxbuild.Value
	sourceErr error

	// chart is nil if the release cannot be rendered.
	chart       *fetched
	values      given
	valuesFiles fluxbuild.Value
	request     helm.Request
	tried       bool
	result      Rendering
}

func (j *job) giveUp(format string, args ...any) {
	j.result.Gaps = append(j.result.Gaps, "its chart is not rendered: "+fmt.Sprintf(format, args...))
}

func (j *job) prepare(ctx context.Context) {
	r := j.release
	if r.Namespace == "" || !fluxbuild.Known(r.HelmName) {
		j.giveUp("its name or its namespace is not known")
		return
	}
	spec, err := j.chartSpec, j.sourceErr
	if err == nil {
		j.values, err = valuesOf(j.cluster, r)
	}
	if err == nil {
		j.chart, err = j.fetch(ctx, j.source)
	}
	if errors.Is(err, helm.ErrNoVersion) {
		j.result.UnlistedVersion = versionOf(j.cluster, r, spec)
	}
	if err != nil {
		j.giveUp("%v", err)
		return
	}
	install := r.Get("spec", "install")
	mayBeOn := func(key string) bool { return install.Get(key).True() || !install.Get(key).Known() }
	j.valuesFiles = spec.Get("valuesFiles")
	j.request = helm.Request{
		Name: r.HelmName, Namespace: r.InstallNamespace, KubeVersion: kubeVersion,
		IgnoreMissingValuesFiles: spec.Get("ignoreMissingValuesFiles").True(),
		SkipCRDs:                 fluxbuild.MayEqual(install.Get("crds").Text(), "Skip") || mayBeOn("skipCRDs"),
		SkipSchema:               mayBeOn("disableSchemaValidation"),
		SkipHooks:                mayBeOn("disableHooks"),
	}
	for _, file := range j.valuesFiles.Items() {
		j.request.ValuesFiles = append(j.request.ValuesFiles, file.Text())
	}
}

// render does nothing if the chart has been rendered with the same answers about the cluster.
func (j *job) render(ctx context.Context, served capabilities) {
	answers := served.answer(j.release.InstallTarget, j.chart.Survey)
	if j.tried && slices.Equal(answers, j.request.APIVersions) {
		return
	}
	j.tried, j.request.APIVersions = true, answers
	j.result = Rendering{Secrets: j.values.secrets, survey: j.chart.Survey}
	if j.chart.Stale {
		j.result.Gaps = append(j.result.Gaps, "its repository does not answer, so the cache chose the chart's version")
	}
	if j.chart.SchemaLeftOut {
		j.result.Gaps = append(j.result.Gaps, "a values schema of its chart refers to other files, and is not applied")
	}

	request := j.request
	values, unknowns := j.values.WithTracers()
	manifests, err := j.template(ctx, j.chart, request, values)
	if refusal, ok := errors.AsType[*helm.RefusalError](err); ok && len(refusal.Violations) > 0 {
		if j.blameViolations(refusal.Violations); len(j.result.Refusals) > 0 {
			return
		}
		j.result.Gaps = append(j.result.Gaps, "its chart's schema asks something of values that are not known")
		request.SkipSchema = true
		manifests, err = j.template(ctx, j.chart, request, values)
	}
	if refusal, ok := errors.AsType[*helm.RefusalError](err); ok {
		j.blame(ctx, refusal)
		return
	} else if err != nil {
		j.giveUp("%v", err)
		return
	}

	// What a chart does not pass on may be a switch, or may have become a number or a hash.
	var lost []fluxbuild.Value
	if len(unknowns) > 0 {
		var found map[string]bool
		manifests, found = manifests.WithoutTracers()
		for i, value := range unknowns {
			if !found[strconv.Itoa(i)] {
				lost = append(lost, value)
			}
		}
	}
	manifests, ok := j.postRender(manifests, len(lost) > 0 || j.values.mayHaveMore)
	if !ok {
		return
	}
	objects := slices.DeleteFunc(manifests.Made(j.release.Object, j.values.Value), func(o *fluxbuild.Object) bool {
		return !isInstalled(o)
	})
	const onlyValues = ", so only what its known values put into the chart's objects is checked"
	switch {
	case j.values.open:
		j.result.Tentative = objects
		j.result.Gaps = append(j.result.Gaps, "some of its values cannot be read"+onlyValues)
	case len(lost) > 0:
		j.result.Tentative = objects
		j.result.Gaps = append(j.result.Gaps, "what its chart makes may depend on an unknown value"+onlyValues)
	default:
		j.result.Objects, j.result.whole = objects, true
	}
}

const hookAnnotation = "helm.sh/hook"

// isInstalled is false for the hooks that run only on a test, a rollback or a removal, and for those without a name.
func isInstalled(o *fluxbuild.Object) bool {
	hook := o.Annotation(hookAnnotation).Text()
	return hook == "" || o.Name != "" && (strings.Contains(hook, "-install") || strings.Contains(hook, "-upgrade"))
}

// postRender runs the release's post-renderers, and reports whether they worked. With inDoubt, the chart may make more
// than the manifests.
func (j *job) postRender(manifests fluxbuild.Manifests, inDoubt bool) (fluxbuild.Manifests, bool) {
	var hooks fluxbuild.Manifests
	if j.release.Get("spec", "postRenderStrategy").Text() == "nohooks" {
		isHook := func(v fluxbuild.Value) bool { return v.Get("metadata", "annotations", hookAnnotation).Exists() }
		hooks = slices.DeleteFunc(slices.Clone(manifests), func(v fluxbuild.Value) bool { return !isHook(v) })
		manifests = slices.DeleteFunc(slices.Clone(manifests), isHook)
	}
	for _, kustomize := range j.release.Select("spec.postRenderers.*.kustomize") {
		patched, err := manifests.PostRender(kustomize)
		if err != nil {
			j.blamePatch(manifests, kustomize, inDoubt)
			return nil, false
		}
		manifests = patched
	}
	return slices.Concat(manifests, hooks), true
}

// join adds what some releases make to their cluster. Helm puts an object that names no namespace into the release's.
func join(c *fluxbuild.Cluster, jobs []*job, renderings Renderings) {
	var definitions []fluxbuild.Value
	for _, j := range jobs {
		definitions = append(definitions, j.result.Definitions()...)
	}
	schemas := schema.NewSet(c, definitions)
	for _, j := range jobs {
		for _, objects := range [][]*fluxbuild.Object{j.result.Objects, j.result.Tentative} {
			for i, o := range objects {
				namedLikeClusterScoped := strings.HasPrefix(o.Kind, "Cluster") && o.Kind != "Cluster" ||
					strings.HasSuffix(o.Kind, "Class") || o.Type == schema.CRDType || o.Kind == "APIService"
				if schemas.ClusterScoped(o) || namedLikeClusterScoped && !schemas.Namespaced(o.ID) {
					objects[i] = o.InNamespace("")
				} else if o.Namespace == "" {
					objects[i] = o.InNamespace(j.release.InstallNamespace)
				}
			}
		}
		c.Join(j.result.Objects, j.result.MayCreate("secrets") || j.result.MayCreate("configmaps"))
		renderings[j.release.Object] = &j.result
	}
}

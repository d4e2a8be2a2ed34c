package charts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/check/charts/helm"
	"github.com/croft/croft/internal/fluxbuild"
)

// refuse records a refusal that is sure. Flux does not try a release that is suspended.
func (j *job) refuse(at fluxbuild.Value, fix, format string, args ...any) {
	if j.release.Get("spec", "suspend").True() {
		j.giveUp("it is suspended, and Helm would refuse it")
		return
	}
	j.result.Refusals = append(j.result.Refusals, RefusalError{at, fmt.Sprintf(format, args...), fix})
}

func (j *job) chartName() string { return j.chart.Name + " " + j.chart.Version }

// follow takes a path of keys and indexes.
func follow(v fluxbuild.Value, path []string) fluxbuild.Value {
	for _, key := range path {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && v.Type() == fluxbuild.List {
			v = v.Index(i)
		} else {
			v = v.Get(key)
		}
	}
	return v
}

// placeOf returns as much of a path as the values have, or the release's name if that is nothing.
func (j *job) placeOf(path []string) fluxbuild.Value {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if v := follow(j.values.Value, path); v.Exists() {
			return v
		}
	}
	return j.release.Get("metadata", "name")
}

// blameViolations records those violations of the chart's schema that no unknown can be the cause of.
func (j *job) blameViolations(violations []helm.Violation) {
	for _, v := range violations {
		if !j.isSure(v) {
			continue
		}
		at := j.placeOf(v.Path)
		if at.InSecret() && strings.Contains(v.Message, "got ") && !strings.HasPrefix(v.Message, "got ") {
			v.Message = "is out of range" // the validator quotes numbers
		}
		j.refuse(at, "Correct the values, by the chart's values.schema.json.",
			"has values that the schema of %s refuses: %s", j.chartName(), v)
	}
}

func (j *job) isSure(v helm.Violation) bool {
	value := follow(j.values.Value, v.Path)
	isMissing, isExtra := strings.HasPrefix(v.Message, "missing propert"), v.Message == "is not allowed"
	// Inline values win over any source, but a source may add to their maps.
	inline := follow(j.release.Get("spec", "values"), v.Path)
	isOfType := strings.HasPrefix(v.Message, "got ")
	settledInline := inline.Exists() && (isExtra || isOfType || inline.Type() != fluxbuild.Map)
	around := value
	if !isMissing && len(v.Path) > 0 {
		around = follow(j.values.Value, v.Path[:len(v.Path)-1])
	}
	// An unknown nearby may be what rules out another of the schema's alternatives.
	nearby := around.Scalars()
	if around.Path() == j.values.Path() {
		nearby = around.Select("*")
	}
	switch {
	case !fluxbuild.Known(strings.Join(slices.Concat(v.Path, value.Keys()), "")):
		return false
	case j.values.mayHaveMore && !settledInline:
		return false
	case j.chart.HasChoices && slices.ContainsFunc(nearby, mayBeRefused):
		return false
	}
	isOfOtherType := isOfType && value.Type() != fluxbuild.String
	return isMissing || isExtra || isOfOtherType || value.Known()
}

// mayBeRefused reports whether a schema may refuse a value only for being unknown. Any takes a string for a variable, a
// label or an annotation.
func mayBeRefused(v fluxbuild.Value) bool {
	holder := strings.ToLower(strings.TrimSuffix(v.Path(), "."+v.Key()))
	holdsStrings := func(key string) bool { return strings.HasSuffix(holder, key) }
	return v.WhollyUnknown() && !slices.ContainsFunc([]string{"env", "labels", "annotations"}, holdsStrings)
}

// blame records a refusal by one of the chart's templates, or why it is in doubt.
func (j *job) blame(ctx context.Context, refusal *helm.RefusalError) {
	if refusal.ValuesFile != "" {
		i := max(slices.Index(j.request.ValuesFiles, refusal.ValuesFile), 0)
		j.refuse(j.valuesFiles.Index(i), "Correct the path or the file, or set ignoreMissingValuesFiles.",
			"cannot get its chart: %s", refusal.Message)
		return
	}
	if doubt := j.doubt(ctx, refusal); doubt != "" {
		j.giveUp("it fails at %s, which may be because %s", refusal.Template, doubt)
		return
	}
	const fix = "Correct the values, or choose another version of the chart."
	at := j.placeNamedIn(refusal)
	// However the chart has changed a secret, a message that does not depend on it does not hold it.
	masked := j.values.Rewrite(func(v fluxbuild.Value) any {
		switch {
		case !slices.ContainsFunc(j.values.secrets, v.Equal) || v.Type() == fluxbuild.Boolean:
			return v.Data()
		case v.Type() == fluxbuild.String:
			return fluxbuild.Unknown("secret")
		}
		return int64(1)
	})
	if len(j.values.secrets) > 0 && !j.failsAlike(ctx, refusal, masked, nil) {
		j.refuse(at, fix, "is refused by %s, at %s; the message is left out, as it may hold a Secret's value",
			j.chartName(), refusal.Template)
		return
	}
	j.refuse(at, fix, "is refused by %s, at %s: %s", j.chartName(), refusal.Template, refusal.Message)
}

// doubt says why a template that fails here may not fail in the cluster, or returns "".
func (j *job) doubt(ctx context.Context, refusal *helm.RefusalError) string {
	const unknown, cluster = "some of its values are not known", "it asks what the cluster has"
	ran := j.chart.Before(refusal.Template)
	valuesLookUp := slices.ContainsFunc(j.values.Strings("{{"), func(v fluxbuild.Value) bool {
		return helm.LooksUp([]byte(v.Text())) || strings.Contains(v.Text(), ".Capabilities")
	})
	switch {
	case refusal.DependsOnCluster || helm.LooksUp(ran) || valuesLookUp:
		return cluster
	case j.chart.AsksAny && bytes.Contains(ran, []byte("Capabilities.APIVersions")):
		return cluster
	case j.mayBeServedMore() && !j.failsAlike(ctx, refusal, j.values.Value, j.chart.Asks):
		return cluster
	case j.values.mayHaveMore:
		return unknown
	case j.values.Known():
		return ""
	}
	for _, v := range j.values.Scalars() {
		path, _, _ := strings.Cut(v.Path(), "[")
		key := v.Key()
		if key == "" {
			key = path[strings.LastIndex(path, ".")+1:]
		}
		isRead := bytes.Contains(ran, []byte("."+key)) || bytes.Contains(ran, []byte(`"`+key+`"`))
		isNamed := strings.Contains(strings.ToLower(refusal.Message), strings.ToLower(key))
		if !v.Known() && isNamed || v.WhollyUnknown() && isRead {
			return unknown
		}
	}
	// It must fail in the same way whatever the unknowns are taken for.
	for _, whole := range []any{int64(1), false} {
		guessed := j.values.Rewrite(func(v fluxbuild.Value) any {
			switch {
			case v.WhollyUnknown():
				return whole
			case !v.Known():
				return fluxbuild.Guess(v.Text(), "1")
			}
			return v.Data()
		})
		if !j.failsAlike(ctx, refusal, guessed, nil) {
			return unknown
		}
	}
	return ""
}

// mayBeServedMore reports whether the chart asks about an API that the cluster may have without croft's knowing.
func (j *job) mayBeServedMore() bool {
	denied := func(asked string) bool { return !slices.Contains(j.request.APIVersions, asked) }
	return j.chart.AsksAny || slices.ContainsFunc(j.chart.Asks, denied)
}

// failsAlike reports whether the chart refuses other values, with more API versions, in the same words.
func (j *job) failsAlike(ctx context.Context, refusal *helm.RefusalError, values fluxbuild.Value, more []string) bool {
	request := j.request
	request.SkipSchema, request.APIVersions = true, slices.Concat(request.APIVersions, more)
	_, err := j.template(ctx, j.chart, request, values)
	other, ok := errors.AsType[*helm.RefusalError](err)
	return ok && other.Message == refusal.Message && other.Template == refusal.Template
}

// placeNamedIn returns the value that a refusal names by its path, or else quotes.
func (j *job) placeNamedIn(refusal *helm.RefusalError) fluxbuild.Value {
	if len(refusal.Value) > 0 {
		return j.placeOf(refusal.Value)
	}
	for _, word := range regexp.MustCompile(`[\w-]+(?:\.[\w-]+)*`).FindAllString(refusal.Message, -1) {
		path := strings.Split(strings.TrimPrefix(word, "Values."), ".")
		looksLikePath := strings.Contains(word, ".") || strings.HasPrefix(refusal.Message, word+" ")
		if looksLikePath && j.values.Get(path[0]).Exists() {
			return j.placeOf(path)
		}
	}
	quotations := regexp.MustCompile(`['"]([^'"]+)['"]`).FindAllStringSubmatch(refusal.Message, -1)
	for _, quotation := range slices.Backward(quotations) {
		same := slices.DeleteFunc(j.values.Scalars(), func(v fluxbuild.Value) bool { return v.Text() != quotation[1] })
		if len(same) == 1 {
			return same[0]
		}
	}
	return j.placeOf(nil)
}

// blamePatch records the patch on which a post-renderer fails. With inDoubt, the chart may make other objects.
func (j *job) blamePatch(manifests fluxbuild.Manifests, kustomize fluxbuild.Value, inDoubt bool) {
	patches := kustomize.Get("patches")
	all, _ := patches.Data().([]any)
	failsWith := func(count int) bool {
		_, err := manifests.PostRender(kustomize.With(map[string]any{"patches": all[:count]}))
		return err != nil
	}
	inDoubt = inDoubt || !patches.Known() || j.chart.LooksUp || j.mayBeServedMore() || failsWith(0)
	for i := 0; i < len(all) && !inDoubt; i++ {
		if failsWith(i + 1) {
			j.refuse(patches.Index(i), "Correct the patch, by what helm template prints for the chart.",
				"has a post-renderer whose patch does not apply to what %s makes", j.chartName())
			return
		}
	}
	j.giveUp("a post-renderer fails, which may be because the chart makes other objects in the cluster")
}

package podsecurity

import (
	"slices"
	"strings"

	"k8s.io/pod-security-admission/policy"

	"github.com/croft/croft/internal/fluxbuild"
)

// fields gives the paths that a control reads, separated by spaces: in each container, and in the pod's spec.
var fields = map[string]struct{ container, pod string }{
	"host namespaces":          {"", "hostNetwork hostPID hostIPC"},
	"hostPort":                 {"ports.*.hostPort", ""},
	"forbidden sysctls":        {"", "securityContext.sysctls"},
	"privileged":               {"securityContext.privileged", ""},
	"procMount":                {"securityContext.procMount", ""},
	"non-default capabilities": {"securityContext.capabilities.add", ""},
	"runAsNonRoot != true":     {"securityContext.runAsNonRoot", "securityContext.runAsNonRoot"},
	"runAsUser=0":              {"securityContext.runAsUser", "securityContext.runAsUser"},
	"seLinuxOptions":           {"securityContext.seLinuxOptions", "securityContext.seLinuxOptions"},
	"seccompProfile":           {"securityContext.seccompProfile", "securityContext.seccompProfile"},
	"AppArmor":                 {"securityContext.appArmorProfile", "securityContext.appArmorProfile"},
	"hostProcess":              {"securityContext.windowsOptions", "securityContext.windowsOptions"},

	"unrestricted capabilities":         {"securityContext.capabilities.add securityContext.capabilities.drop", ""},
	"allowPrivilegeEscalation != false": {"securityContext.allowPrivilegeEscalation", ""},
}

// locate finds the field that a result is about. known is false if an unknown value may satisfy the control.
func locate(template fluxbuild.Value, result policy.CheckResult) (at fluxbuild.Value, known bool) {
	spec, control := template.Get("spec"), controlOf(result)
	isNamed := func(v fluxbuild.Value) bool {
		return strings.Contains(result.ForbiddenDetail, `"`+v.Get("name").Text()+`"`)
	}
	if control == "hostPath volumes" || control == "restricted volume types" {
		volumes := spec.Get("volumes").Items()
		if i := slices.IndexFunc(volumes, isNamed); i >= 0 {
			return sourceOf(volumes[i]), true
		}
		return spec.Get("volumes"), true
	}
	var written, named []fluxbuild.Value
	known = true
	for _, container := range slices.Concat(spec.Get("containers").Items(), spec.Get("initContainers").Items()) {
		values, allKnown := valuesAt(container, fields[control].container)
		known = known && allKnown
		if isNamed(container) {
			written, named = append(written, values...), append(named, container)
		}
	}
	ofPod, allKnown := valuesAt(spec, fields[control].pod)
	if control == "host namespaces" {
		// One that is true is enough, whatever the others are.
		ofPod, allKnown = slices.DeleteFunc(ofPod, func(v fluxbuild.Value) bool { return !v.True() }), true
	}
	if len(named) == 0 || strings.HasPrefix(result.ForbiddenDetail, "pod must") {
		written = slices.Concat(ofPod, written)
	}
	switch known = known && allKnown; {
	case len(written) > 0:
		return written[0], known
	case len(named) > 0:
		path, _, _ := strings.Cut(fields[control].container, " ")
		return named[0].Get(strings.Split(path, ".")...), known
	case control == "AppArmor":
		return template.Get("metadata", "annotations"), known
	}
	return spec, known
}

func sourceOf(volume fluxbuild.Value) fluxbuild.Value {
	for key, source := range volume.Fields() {
		if key != "name" {
			return source
		}
	}
	return volume
}

// valuesAt returns the values at some paths, and whether they and all that may hold them are known.
func valuesAt(v fluxbuild.Value, paths string) (values []fluxbuild.Value, known bool) {
	known = true
	for path := range strings.FieldsSeq(paths) {
		found := v.Select(path)
		values = append(values, found...)
		known = known && !slices.ContainsFunc(found, func(value fluxbuild.Value) bool { return !value.Known() })
		for end := strings.LastIndex(path, "."); end > 0; end = strings.LastIndex(path[:end], ".") {
			known = known && !slices.ContainsFunc(v.Select(path[:end]), func(holder fluxbuild.Value) bool {
				return !fluxbuild.Known(holder.Text() + strings.Join(holder.Keys(), ""))
			})
		}
	}
	return values, known
}

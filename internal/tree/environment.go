package tree

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

func (p *pod) setCommand() {
	w := p.workload
	p.container.Command, p.container.Args = p.words(w.Command), p.words(w.Args)
	if w.Command == nil {
		p.container.Command = programs.Entrypoint(w.Program.Pin)
	}
	p.container.WorkingDir = p.expand(p.unit, w, w.Dir, 0)
	env := map[string]plan.Text{}
	if p.hasBundle() {
		for _, name := range plan.AuthorityVariables {
			env[name] = plan.AuthorityFile
		}
	}
	maps.Copy(env, w.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		variable, value := corev1.EnvVar{Name: name}, p.expand(p.unit, p.workload, env[name], 0)
		if marks := marksIn(value); len(marks) == 1 && marks[0].kind == secretMark && value == marks[0].String() {
			variable.ValueFrom = p.fromSecret(marks[0])
		} else {
			variable.Value = p.forKubelet(value)
		}
		p.container.Env = append(p.container.Env, variable)
	}
}

func (p *pod) words(texts []plan.Text) (words []string) {
	for _, text := range texts {
		words = append(words, p.forKubelet(p.expand(p.unit, p.workload, text, 0)))
	}
	return words
}

// forKubelet escapes text for the kubelet, which reads $(NAME) and $$, and has it fill in the secrets.
func (p *pod) forKubelet(text string) string {
	return replaceMarks(strings.ReplaceAll(text, "$", "$$"), func(m mark) string {
		variable := corev1.EnvVar{Name: m.name}
		switch m.kind {
		case variableMark:
			return m.String()
		case podMark:
			variable.ValueFrom = &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.hostIP"}}
		case secretMark, characterMark:
			variable.ValueFrom = p.fromSecret(m)
			variable.Name = "CROFT_SECRET_" + strings.ReplaceAll(variable.ValueFrom.SecretKeyRef.Key, ".", "_")
		}
		// A variable can refer only to those before it.
		if !slices.ContainsFunc(p.container.Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name }) {
			p.container.Env = slices.Insert(p.container.Env, 0, variable)
		}
		return "$(" + variable.Name + ")"
	})
}

func (p *pod) fromSecret(m mark) *corev1.EnvVarSource {
	return &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: p.secretName()},
		Key:                  p.addEntry(&p.secret, strings.ReplaceAll(m.name, "/", "_"), m.String()),
	}}
}

var notInKey = regexp.MustCompile(`[^A-Za-z0-9._-]|^\.\.+`)

// addEntry adds a value to the entries of the pod's Secret or ConfigMap, under a key as close to name as is free.
func (p *pod) addEntry(entries *[]entry, name, value string) string {
	name = notInKey.ReplaceAllString(name, "_")
	for key, n := name, 2; ; key, n = name+"-"+strconv.Itoa(n), n+1 {
		i := slices.IndexFunc(*entries, func(e entry) bool { return e.key == key })
		if i < 0 {
			*entries, p.inputs = append(*entries, entry{key, value}), append(p.inputs, entry{key, value})
		}
		if i < 0 || (*entries)[i].value == value {
			return key
		}
	}
}

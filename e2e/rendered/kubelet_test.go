package rendered

import (
	"cmp"
	"maps"
	"path"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// hostIP is what a pod learns of its node's address.
const hostIP = "192.0.2.99"

// A pod is the template of a workload.
type pod struct {
	owner *object
	corev1.PodTemplateSpec
}

func (c *cluster) pods() (pods []pod) {
	for _, o := range c.all("Deployment", "DaemonSet", "StatefulSet") {
		pods = append(pods, pod{o, specOf[struct{ Template corev1.PodTemplateSpec }](c.t, o).Template})
	}
	for _, o := range c.all("CronJob") {
		pods = append(pods, pod{o, as[batchv1.CronJob](c.t, o).Spec.JobTemplate.Spec.Template})
	}
	return pods
}

func (c *cluster) pod(name string) pod {
	c.t.Helper()
	for _, p := range c.pods() {
		if p.owner.Name == name {
			return p
		}
	}
	c.t.Fatalf("there is no workload named %s", name)
	return pod{}
}

// A process is what a container receives.
type process struct {
	Command, Args []string
	Env, Files    map[string]string
}

// run starts the main container of a workload.
func (c *cluster) run(name string) process {
	c.t.Helper()
	p := c.pod(name)
	return c.start(p, p.Spec.Containers[0])
}

// start does the kubelet's work for one container, and fails where the container would not start.
func (c *cluster) start(p pod, container corev1.Container) process {
	got := process{Env: map[string]string{}, Files: map[string]string{}}
	for _, source := range container.EnvFrom {
		maps.Copy(got.Env, c.need(p.owner.stage, "Secret", p.owner.Namespace, source.SecretRef.Name).data(c.t))
	}
	for _, variable := range container.Env {
		if _, twice := got.Env[variable.Name]; twice {
			c.t.Errorf("%s sets %s twice, which server-side apply refuses", p.owner, variable.Name)
		}
		switch from := variable.ValueFrom; {
		case from == nil:
			got.Env[variable.Name] = expand(variable.Value, got.Env)
		case from.SecretKeyRef != nil:
			got.Env[variable.Name] = c.entry(p.owner, "Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Key)
		case from.FieldRef != nil && from.FieldRef.FieldPath == "status.hostIP":
			got.Env[variable.Name] = hostIP
		default:
			c.t.Fatalf("%s: the reader does not know the source of %s", p.owner, variable.Name)
		}
	}
	for _, word := range container.Command {
		got.Command = append(got.Command, expand(word, got.Env))
	}
	for _, word := range container.Args {
		got.Args = append(got.Args, expand(word, got.Env))
	}

	volumes, mounted := c.volumes(p), map[string]bool{}
	for _, mount := range container.VolumeMounts {
		files, exists := volumes[mount.Name]
		if !exists || mounted[mount.MountPath] {
			c.t.Errorf("%s cannot mount %s at %s", p.owner, mount.Name, mount.MountPath)
		}
		mounted[mount.MountPath] = true
		for name, content := range files {
			if mount.SubPath == "" {
				got.Files[path.Join(mount.MountPath, name)] = content
			} else if name == mount.SubPath {
				got.Files[mount.MountPath] = content
			}
		}
		if _, found := files[mount.SubPath]; mount.SubPath != "" && !found {
			c.t.Errorf("%s would get an empty folder at %s", p.owner, mount.MountPath)
		}
	}
	return got
}

// volumes returns the files that each of a pod's volumes starts with.
func (c *cluster) volumes(p pod) map[string]map[string]string {
	volumes := map[string]map[string]string{}
	for _, volume := range p.Spec.Volumes {
		if volumes[volume.Name] != nil || validation.IsDNS1123Label(volume.Name) != nil {
			c.t.Errorf("%s cannot have a volume named %s", p.owner, volume.Name)
		}
		files := map[string]string{}
		volumes[volume.Name] = files
		if claim := volume.PersistentVolumeClaim; claim != nil {
			// A claim is ready only once its pod is placed, so the pod's stage cannot wait for it.
			o := c.get("PersistentVolumeClaim", p.owner.Namespace, claim.ClaimName)
			oneWaits := c.stages[p.owner.stage].after[o.stage] || c.stages[o.stage].after[p.owner.stage]
			if oneWaits {
				c.t.Errorf("%s and %s wait for each other", p.owner, o)
			}
		}
		project := func(kind, name string, items []corev1.KeyToPath) {
			for _, item := range items {
				if _, twice := files[item.Path]; twice || path.IsAbs(item.Path) || strings.HasPrefix(item.Path, "..") {
					c.t.Errorf("%s cannot project a file to %s", p.owner, item.Path)
				}
				files[item.Path] = c.entry(p.owner, kind, name, item.Key)
			}
		}
		for _, source := range cmp.Or(volume.Projected, &corev1.ProjectedVolumeSource{}).Sources {
			if source.Secret != nil {
				project("Secret", source.Secret.Name, source.Secret.Items)
			} else {
				project("ConfigMap", source.ConfigMap.Name, source.ConfigMap.Items)
			}
		}
	}
	return volumes
}

// entry reads one key of a Secret or a ConfigMap beside reader.
func (c *cluster) entry(reader *object, kind, name, key string) string {
	o := c.need(reader.stage, kind, reader.Namespace, name)
	value, found := o.data(c.t)[key]
	if !found || validation.IsConfigMapKey(key) != nil {
		c.t.Errorf("%s cannot read the key %q of %s", reader, key, o)
	}
	return value
}

// expand follows the kubelet's rules: $$ is one dollar, $(NAME) is a variable if there is one, and the rest stays.
func expand(text string, env map[string]string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		name, after, closed := strings.Cut(rest, ")")
		switch {
		case strings.HasPrefix(rest, "$"):
			out.WriteString("$")
			text = rest[1:]
		case strings.HasPrefix(rest, "(") && closed:
			value, defined := env[name[1:]]
			if !defined {
				value = "$" + name + ")"
			}
			out.WriteString(value)
			text = after
		default:
			out.WriteString("$")
			text = rest
		}
	}
}

func TestTheReaderExpandsAsTheKubeletDoes(t *testing.T) {
	for text, want := range map[string]string{
		"$(A)-$(A)": "$(B)-$(B)", "$$(A)": "$(A)", "$$$(A)": "$$(B)",
		"$(C$$)": "$(C$$)", "$(A$$": "$(A$", "$A$": "$A$", "$$$$": "$$",
	} {
		equal(t, text, expand(text, map[string]string{"A": "$(B)", "B": "b"}), want)
	}
}

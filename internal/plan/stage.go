package plan

import (
	"encoding/json"
	"fmt"
	"regexp"
)

// A Stage is a group of Kubernetes objects that are applied together, and are ready together.
type Stage struct {
	// For names the component that the objects serve, if it is not the one that builds them. They are kept in that
	// one's folder, and go when it goes.
	For string
	// Name is empty for the main stage, which also holds the workloads.
	Name string
	// Early puts the stage before the main one, and not after it.
	Early bool
	// Aside marks a stage that nothing waits for.
	Aside bool
	// AwaitsTrust holds the stage back until every pod that calls the platform's routes trusts the site's authority.
	// Those pods need the ingresses, so such a stage has to be Aside.
	AwaitsTrust bool
	// Verbatim marks objects with a ${NAME} syntax of their own, which nothing may substitute.
	Verbatim bool
	Objects  []Object
	Secrets  []SecretObject
	// Folder takes the objects from a folder in git that croft does not write.
	Folder *Folder
	// Defines lists the API groups that exist once the stage is ready.
	Defines []string
}

// An Object is a Kubernetes object. Every string in it is a [Text].
type Object struct {
	APIVersion, Kind    string
	Namespace, Name     string
	Labels, Annotations map[string]string
	// Spec is its spec, or Fields holds its other top-level fields. Both are encoded as JSON.
	Spec, Fields any
	// Ready is a CEL expression, for a kind with no Ready condition that Flux can rely on.
	Ready string
	// ImageField names a field of Spec that holds an image, which is then locked like a workload's.
	ImageField string
	// CARevisionField is the path of a field that gets a new value whenever the private CA is replaced.
	CARevisionField []string
	// Keep leaves the object in the cluster when it leaves the tree.
	Keep bool
	// Chart marks a HelmRelease, whose chart makes objects that croft does not see.
	Chart bool
}

// A SecretObject is a Kubernetes Secret.
type SecretObject struct {
	Namespace, Name, Type string
	Labels                map[string]string
	Data                  []File
}

// A Folder is a folder of manifests in a git repository.
type Folder struct {
	// Source names a GitRepository in Flux's namespace. Empty means the platform's own repository, whose manifests go
	// into the component's namespace.
	Source, Path string
}

var markedNumber = regexp.MustCompile(`"\\u0000([^"]*)"`)

// Text returns the object as JSON, in which each reference stands inside a string or is a [Number].
func (o Object) Text() (Text, error) {
	data, err := o.JSON()
	return Text(markedNumber.ReplaceAll(data, []byte("$1"))), err
}

// JSON encodes the object.
func (o Object) JSON() ([]byte, error) {
	type metadata struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace,omitempty"`
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	}
	head, err := json.Marshal(struct {
		APIVersion string   `json:"apiVersion"`
		Kind       string   `json:"kind"`
		Metadata   metadata `json:"metadata"`
		Spec       any      `json:"spec,omitempty"`
	}{o.APIVersion, o.Kind, metadata{o.Name, o.Namespace, o.Labels, o.Annotations}, o.Spec})
	if err == nil && o.Fields != nil {
		var fields []byte
		if fields, err = json.Marshal(o.Fields); err == nil {
			head = append(append(head[:len(head)-1], ','), fields[1:]...)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("encode %s %s: %w", o.Kind, o.Name, err)
	}
	return head, nil
}

func (s Stage) texts() []Text {
	var texts []Text
	for _, object := range s.Objects {
		text, _ := object.Text() // the target that writes it reports the error
		texts = append(texts, text)
	}
	for _, secret := range s.Secrets {
		for _, file := range secret.Data {
			texts = append(texts, file.Content)
		}
	}
	return texts
}

package tree

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

// A sample is a small platform for a test to change: one app, and another that it could call.
type sample struct {
	app  plan.Component
	body plan.Body
}

func newSample() *sample {
	return &sample{
		app: plan.Component{
			Name: "app", App: true, Node: "core",
			Ports:   []plan.Port{{Name: "http", Number: 80}},
			Health:  &plan.Endpoint{Port: "http"},
			Volumes: []plan.Volume{{Name: "cache", Scratch: true}, {Name: "spare", Scratch: true}},
		},
		body: plan.Body{Workloads: []plan.Workload{{
			Program: plan.Program{Image: "example.org/app:1.0"},
			Env:     map[string]plan.Text{"KEY": "((secret.KEY))"},
			Files:   []plan.File{{Name: "settings", Content: "((secret.KEY))"}, {Name: "plain", Content: "text"}},
			Mounts:  []plan.Mount{{Volume: "cache", Path: "/cache"}},
			Init:    []plan.Step{{Command: []plan.Text{"prepare"}}},
			Ready:   &plan.Probe{Endpoint: plan.Endpoint{Port: "http"}},
			Rules:   []plan.Rule{{Resources: []string{"pods"}, Verbs: []string{"get"}}},
		}}},
	}
}

func (s *sample) main() *plan.Workload { return &s.body.Workloads[0] }

// useChart has a chart make the app's pods.
func (s *sample) useChart() {
	release := plan.Object{Kind: "HelmRelease", Name: "app", Chart: true, Spec: map[string]string{"interval": "1h"}}
	s.body.Workloads, s.body.Stages = nil, []plan.Stage{{Objects: []plan.Object{release}}}
}

type unsealed struct{ noVault }

func (unsealed) Recipients() []string { return nil }

func (unsealed) Load() (secrets.Values, error) { return nil, nil }

// render returns all that comes of the sample: the files, and the secrets that the cluster has to be given.
func (s *sample) render() (string, error) {
	built := func(body plan.Body) plan.Build { return func(*plan.Graph) (plan.Body, error) { return body, nil } }
	other := plan.Component{Name: "other", Node: "core", Ports: []plan.Port{{Name: "http", Number: 80}}}
	p, err := plan.Platform{
		Site: plan.Site{Domain: "example.com", Internal: "in", PrivateCA: true},
		Definitions: []plan.Definition{
			{Component: s.app, Cluster: built(s.body)},
			{Component: other, Cluster: built(plan.Body{})},
		},
	}.Plan(plan.Cluster)
	if err != nil {
		return "", err
	}
	c := Cluster{Plan: p, Delivery: Sealed{}}
	files, err := c.Files(unsealed{}, nil)
	outcome := fmt.Appendln(nil, c.Secrets())
	for _, file := range files {
		outcome = fmt.Appendln(outcome, file.Path, file.Inputs, string(file.Content))
	}
	return string(outcome), err
}

// honoured holds a change to each field that has to make a difference to what comes of the sample.
var honoured = map[string]func(*sample){
	"Body.Workloads": func(s *sample) {
		s.body.Workloads = append(s.body.Workloads, plan.Workload{Name: "cache", Program: s.main().Program})
	},
	"Body.Stages": func(s *sample) { s.body.Stages = []plan.Stage{{Name: "more"}} },
	"Body.Seeds": func(s *sample) {
		s.body.Seeds = []plan.SecretObject{{Data: []plan.File{{Name: "id", Content: "((secret.SEED))"}}}}
	},
	"Body.Calls":             func(s *sample) { s.body.Calls = []plan.Call{{Component: "other", Port: "http"}} },
	"Workload.Name":          func(s *sample) { s.main().Name, s.app.Ports[0].Workload = "web", "web" },
	"Workload.Program":       func(s *sample) { s.main().Program = plan.Program{Pin: "gatus"} },
	"Workload.Command":       func(s *sample) { s.main().Command = []plan.Text{"serve"} },
	"Workload.Args":          func(s *sample) { s.main().Args = []plan.Text{"--verbose"} },
	"Workload.Env":           func(s *sample) { s.main().Env = nil },
	"Workload.Files":         func(s *sample) { s.main().Files = nil },
	"Workload.Mounts":        func(s *sample) { s.main().Mounts = nil },
	"Workload.Init":          func(s *sample) { s.main().Init = nil },
	"Workload.Dir":           func(s *sample) { s.main().Dir = "/srv" },
	"Workload.Ready":         func(s *sample) { s.main().Ready.Path = "/ready" },
	"Workload.Start":         func(s *sample) { s.main().Start = time.Hour },
	"Workload.CallsRoutes":   func(s *sample) { s.main().CallsRoutes = true },
	"Workload.User":          func(s *sample) { s.main().User = new(int64(1000)) },
	"Workload.Group":         func(s *sample) { s.main().Group = new(int64(100)) },
	"Workload.ExtraGroups":   func(s *sample) { s.main().ExtraGroups = []int64{44} },
	"Workload.Capabilities":  func(s *sample) { s.main().Capabilities = []string{"CHOWN"} },
	"Workload.Devices":       func(s *sample) { s.main().Devices = []plan.Device{{Host: "/dev/a", Path: "/dev/a"}} },
	"Workload.Schedule":      func(s *sample) { s.main().Schedule = "0 3 * * *" },
	"Workload.Shm":           func(s *sample) { s.main().Shm = "128Mi" },
	"Workload.Rules":         func(s *sample) { s.main().Rules = nil },
	"Workload.HostNetwork":   func(s *sample) { s.main().HostNetwork = true },
	"Workload.SeesProcesses": func(s *sample) { s.main().SeesProcesses = true },
	"Workload.OwnVariables":  func(s *sample) { s.main().OwnVariables = true },
	"Program.Pin":            func(s *sample) { s.main().Program = plan.Program{Pin: "gatus"} },
	"Program.Image":          func(s *sample) { s.main().Program.Image = "example.org/app:2.0" },
	"File.Name":              func(s *sample) { s.main().Files[1].Name = "other" },
	"File.Content":           func(s *sample) { s.main().Files[1].Content = "other" },
	"File.Binary":            func(s *sample) { s.main().Files[1].Binary = []byte{0xff} },
	"File.Quoting":           func(s *sample) { s.main().Files[0].Quoting = plan.YAMLString },
	"Mount.Volume":           func(s *sample) { s.main().Mounts[0].Volume = "spare" },
	"Mount.Path":             func(s *sample) { s.main().Mounts[0].Path = "/elsewhere" },
	"Mount.ReadOnly":         func(s *sample) { s.main().Mounts[0].ReadOnly = true },
	"Step.Command":           func(s *sample) { s.main().Init[0].Command = []plan.Text{"migrate"} },
	"Probe.Endpoint":         func(s *sample) { s.main().Ready.Path = "/ready" },
}

// honouredWithChart is the same for the fields that concern a chart.
var honouredWithChart = map[string]func(*sample){
	"Body.Package":            func(s *sample) { s.body.Package = &plan.Package{Chart: "app"} },
	"Body.ChartReadsSecrets":  func(s *sample) { s.body.ChartReadsSecrets = true },
	"Body.PackageCallsRoutes": func(s *sample) { s.body.PackageCallsRoutes = true },
}

// refused holds a change to each field that has to be refused under the field's name.
var refused = map[string]func(*sample){
	"Body.Collector":     func(s *sample) { s.body.Collector = &plan.Collector{} },
	"Body.Tier":          func(s *sample) { s.body.Tier = &plan.Tier{} },
	"Body.Audit":         func(s *sample) { s.body.Audit = &plan.Audit{} },
	"Body.Package":       func(s *sample) { s.body.Package = &plan.Package{Chart: "app"} },
	"Workload.Program":   func(s *sample) { s.main().Program = plan.Program{} },
	"Workload.Setup":     func(s *sample) { s.main().Setup = s.main().Init },
	"Workload.Resources": func(s *sample) { s.main().Resources.Memory = "1Gi" },
	"Workload.Timeout":   func(s *sample) { s.main().Timeout = time.Hour },
	"Workload.Stop":      func(s *sample) { s.main().Stop = "SIGINT" },
	"Workload.Abort":     func(s *sample) { s.main().Abort = "SIGQUIT" },
	"Program.Go":         func(s *sample) { s.main().Program.Go = "example.org/app@v1.0.0" },
	"Program.Image":      func(s *sample) { s.main().Program.Pin = "gatus" },
	"File.Live":          func(s *sample) { s.main().Files[0].Live = true },
	"File.Binary": func(s *sample) {
		s.body.Stages = []plan.Stage{{Secrets: []plan.SecretObject{{Data: []plan.File{{Binary: []byte{0xff}}}}}}}
	},
	"Step.Stdin":    func(s *sample) { s.main().Init[0].Stdin = "yes" },
	"Probe.Command": func(s *sample) { s.main().Ready.Command = []plan.Text{"true"} },
	"Endpoint.Port": func(s *sample) { s.app.Ports[0].Protocol = plan.UDP },
	"Mount.Path":    func(s *sample) { s.main().Mounts[0].Path = "" },
	"Port.Network":  func(s *sample) { s.app.Ports = append(s.app.Ports, plan.Port{Name: "more", Network: plan.Mesh}) },
	"Port.Protocol": func(s *sample) {
		s.app.Ports[0].Network = plan.Public
		s.app.Ports = append(s.app.Ports, plan.Port{Name: "dns", Network: plan.Public, Protocol: plan.UDP})
	},
	"Volume.Size": func(s *sample) { s.app.Volumes[1] = plan.Volume{Name: "spare", Size: "1Gi"} },
	"Volume.Scratch": func(s *sample) {
		second := plan.Workload{Name: "second", Program: s.main().Program, Mounts: s.main().Mounts}
		s.body.Workloads = append(s.body.Workloads, second)
	},
	"Volume.Owner": func(s *sample) {
		s.app.Volumes[0] = plan.Volume{Name: "cache", Size: "1Gi", Backup: true, Owner: new(int64(1000))}
	},
}

func TestEveryFieldOfABodyIsHonouredOrRefused(t *testing.T) {
	for _, value := range []any{
		plan.Body{}, plan.Workload{}, plan.Program{}, plan.File{}, plan.Mount{}, plan.Step{}, plan.Probe{},
	} {
		structure := reflect.TypeOf(value)
		for field := range structure.Fields() {
			name := structure.Name() + "." + field.Name
			if honoured[name] == nil && honouredWithChart[name] == nil && refused[name] == nil {
				t.Errorf("render %s, or refuse it in checkSupported, and add a case for it to this file", name)
			}
		}
	}
}

func TestAnHonouredFieldMakesADifference(t *testing.T) {
	try := func(changes map[string]func(*sample), prepare func(*sample)) {
		for field, change := range changes {
			s := newSample()
			prepare(s)
			before, errBefore := s.render()
			change(s)
			after, errAfter := s.render()
			if err := errors.Join(errBefore, errAfter); err != nil {
				t.Errorf("%s: %v", field, err)
			} else if after == before {
				t.Errorf("%s is dropped", field)
			}
		}
	}
	try(honoured, func(*sample) {})
	try(honouredWithChart, (*sample).useChart)
}

func TestARefusalNamesTheComponentAndTheField(t *testing.T) {
	for field, change := range refused {
		s := newSample()
		change(s)
		_, err := s.render()
		refusal, ok := errors.AsType[*UnsupportedError](err)
		if !ok || refusal.Owner != "app" || refusal.Field != field {
			t.Errorf("%s: got %v", field, err)
		}
	}
}

package vmalert_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// A trial is some series, and the rules that are evaluated over them alone.
type trial struct {
	// series has one on each line, and then its values. A value is a number, "-" for none, or NOW with hours added to
	// it. It lasts until the next, and after an @ is how many minutes ago it began.
	series string
	groups []ruleGroup
}

type ruleGroup struct {
	Name     string              `yaml:"name"`
	Interval string              `yaml:"interval"`
	Delay    string              `yaml:"eval_delay"`
	Params   map[string][]string `yaml:"params"`
	Rules    []map[string]any    `yaml:"rules"`
}

// An evaluatedRule is as vmalert's API has it.
type evaluatedRule struct {
	Name, LastError string
	Alerts          []struct{ Labels, Annotations map[string]string }
}

// groupsOf returns the rules that vmalert is given on a platform.
func groupsOf(t *testing.T, whole plan.Platform) []ruleGroup {
	t.Helper()
	segments, err := evaluator(t, whole).Main().Files[0].Content.Segments()
	must(t, err)
	if len(segments) != 1 {
		t.Fatalf("the rules have references: %v", segments)
	}
	var file struct{ Groups []ruleGroup }
	must(t, yaml.Unmarshal([]byte(segments[0].Literal), &file))
	return file.Groups
}

// evaluate has the real vmalert ask the real VictoriaMetrics, and returns each trial's rules. An alert that is still
// pending is among a rule's too.
func evaluate(t *testing.T, trials []trial) [][]evaluatedRule {
	t.Helper()
	store := start(t, "victoria-metrics", "-storageDataPath="+t.TempDir(), "-search.disableCache")
	var file struct{ Groups []ruleGroup }
	for i, trial := range trials {
		label := fmt.Sprint("trial=", i)
		_, err := ask(t, store+"/api/v1/import/prometheus?extra_label="+label, samples(t, trial.series))
		must(t, err)
		for _, group := range trial.groups {
			group.Name, group.Interval, group.Delay = fmt.Sprint(i, " ", group.Name), "1m", "0s"
			group.Params = map[string][]string{"extra_label": {label}}
			file.Groups = append(file.Groups, group)
		}
	}
	_, err := ask(t, store+"/internal/force_flush", "")
	must(t, err)
	text, err := yaml.Marshal(file)
	must(t, err)
	path := filepath.Join(t.TempDir(), "rules.yml")
	must(t, os.WriteFile(path, text, 0o600))
	vmalert := start(t, "vmalert",
		"-rule="+path, "-datasource.url="+store, "-notifier.blackhole", "-group.maxStartDelay=1ms")

	var results [][]evaluatedRule
	await(t, func() (err error) {
		results, err = evaluated(t, vmalert, len(trials))
		return err
	})
	return results
}

func evaluated(t *testing.T, vmalert string, trials int) ([][]evaluatedRule, error) {
	t.Helper()
	body, err := ask(t, vmalert+"/api/v1/rules", "")
	must(t, err)
	var answer struct {
		Data struct {
			Groups []struct {
				Name           string
				LastEvaluation time.Time
				Rules          []evaluatedRule
			}
		}
	}
	must(t, json.Unmarshal(body, &answer))
	results := make([][]evaluatedRule, trials)
	for _, group := range answer.Data.Groups {
		if group.LastEvaluation.IsZero() {
			return nil, fmt.Errorf("the group %s has not been evaluated", group.Name)
		}
		trial, err := strconv.Atoi(strings.Fields(group.Name)[0])
		must(t, err)
		results[trial] = append(results[trial], group.Rules...)
	}
	return results, nil
}

// summaries lists the alerts of some rules as "NAME: SUMMARY", and fails if a rule could not be evaluated.
func summaries(t *testing.T, rules []evaluatedRule) (lines []string) {
	t.Helper()
	for _, rule := range rules {
		if rule.LastError != "" {
			t.Errorf("%s: %s", rule.Name, rule.LastError)
		}
		for _, alert := range rule.Alerts {
			lines = append(lines, rule.Name+": "+alert.Annotations["summary"])
		}
	}
	slices.Sort(lines)
	return lines
}

// samples go on into the future, so that it does not matter how soon the rules are evaluated.
func samples(t *testing.T, series string) string {
	t.Helper()
	var text strings.Builder
	now := time.Now()
	for line := range strings.Lines(series) {
		words := strings.Fields(line)
		for ago := 90 * time.Minute; len(words) > 0 && ago > -10*time.Minute; ago -= 30 * time.Second {
			value := valueAt(words[1:], ago)
			if hours, isTime := strings.CutPrefix(value, "NOW"); isTime {
				offset, err := time.ParseDuration(hours + "h")
				must(t, err)
				value = fmt.Sprint(now.Add(offset).Unix())
			}
			if value != "-" {
				fmt.Fprintln(&text, words[0], value, now.Add(-ago).UnixMilli())
			}
		}
	}
	return text.String()
}

func valueAt(values []string, ago time.Duration) (value string) {
	for _, word := range values {
		next, since, hasStart := strings.Cut(word, "@")
		if minutes, _ := strconv.Atoi(since); !hasStart || ago <= time.Duration(minutes)*time.Minute {
			value = next
		}
	}
	return value
}

// start runs a pinned program until the test ends, and returns its URL.
func start(t *testing.T, pin string, args ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs " + pin)
	}
	cache, err := programs.DefaultDir()
	must(t, err)
	program := plan.Program{Pin: pin}
	obtained := programs.Cache{Dir: cache}.Obtain(t.Context(), []plan.Program{program}, nil)[program]
	must(t, obtained.Err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	address := listener.Addr().String()
	must(t, listener.Close())
	process := exec.Command(obtained.Command[0], append(args, "-httpListenAddr="+address, "-loggerLevel=FATAL")...)
	process.Stderr = os.Stderr
	must(t, process.Start())
	t.Cleanup(func() {
		must(t, process.Process.Kill())
		_ = process.Wait() // it was killed
	})
	await(t, func() error {
		_, err := ask(t, "http://"+address+"/health", "")
		return err
	})
	return "http://" + address
}

func await(t *testing.T, condition func() error) {
	t.Helper()
	deadline := time.After(time.Minute)
	for tick := time.Tick(100 * time.Millisecond); ; {
		err := condition()
		if err == nil {
			return
		}
		select {
		case <-tick:
		case <-deadline:
			t.Fatal(err)
		}
	}
}

func ask(t *testing.T, url, body string) ([]byte, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, errors.New(string(answer))
	}
	return answer, err
}

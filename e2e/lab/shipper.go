//go:build full

package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
)

// A shipper stands in for Fluent Bit. It takes its filter and its output from the release's values.
type shipper struct {
	*Lab
	// shipped holds how much of each file the store has.
	shipped map[string]int64
}

// settings reads the sections of Fluent Bit's configuration as one.
func settings(config string) map[string]string {
	all := map[string]string{}
	for line := range strings.Lines(config) {
		if key, value, found := strings.Cut(strings.TrimSpace(line), " "); found {
			all[strings.ToLower(key)] = value
		}
	}
	return all
}

func (s shipper) ship(ctx context.Context) error {
	const collectors = "/api/v1/namespaces/log-collector/pods?fieldSelector=status.phase=Running"
	pods, err := List[corev1.Pod](ctx, s.Lab, collectors)
	if len(pods) == 0 {
		return err
	}
	release, err := Get[struct {
		Spec struct {
			Values struct {
				Config     struct{ Filters, Outputs string }
				LuaScripts map[string]string
			}
		}
	}](ctx, s.Lab, helmAPI+"/namespaces/log-collector/helmreleases/fluent-bit")
	if err != nil {
		return err
	}
	values := release.Spec.Values
	config := settings(values.Config.Filters + values.Config.Outputs)
	state := lua.NewState()
	defer state.Close()
	script := strings.TrimPrefix(config["script"], "/fluent-bit/scripts/")
	if err := state.DoString(values.LuaScripts[script]); err != nil {
		return fmt.Errorf("load %s: %w", script, err)
	}
	for _, pod := range pods {
		err = errors.Join(err, s.shipNode(ctx, pod, config, state))
	}
	return err
}

func (s shipper) shipNode(ctx context.Context, pod corev1.Pod, config map[string]string, state *lua.LState) error {
	files, _ := filepath.Glob(filepath.Join(s.dir, pod.Spec.NodeName, "var/log/pods/*/*/*.log")) // the pattern is valid
	var batch bytes.Buffer
	read := map[string]int64{}
	for _, file := range files {
		text := unread(file, s.shipped[file])
		read[file] = int64(len(text))
		names := strings.Split(filepath.Base(filepath.Dir(filepath.Dir(file))), "_")
		for line := range strings.Lines(text) {
			// These are the time, the stream, whether the line is whole, and the line.
			cri := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
			record := map[string]any{"time": cri[0], "stream": cri[1], "_p": cri[2], "log": cri[3]}
			if strings.HasPrefix(cri[3], "{") {
				_ = json.Unmarshal([]byte(cri[3]), &record) // a line that is not JSON stays as it is
			}
			record["kubernetes"] = map[string]any{
				"namespace_name": names[0],
				"pod_name":       names[1],
				"container_name": filepath.Base(filepath.Dir(file)),
				"host":           pod.Spec.NodeName,
			}
			filter := lua.P{Fn: state.GetGlobal(config["call"]), NRet: 3, Protect: true}
			if err := state.CallByParam(filter, lua.LString("kube"), lua.LNumber(0), toLua(state, record)); err != nil {
				return fmt.Errorf("filter a line of %s: %w", file, err)
			}
			record["level"], record[config["json_date_key"]] = state.GetField(state.Get(-1), "level").String(), cri[0]
			state.Pop(3)
			if err := json.NewEncoder(&batch).Encode(record); err != nil {
				return err
			}
		}
	}
	if batch.Len() == 0 {
		return nil
	}
	client, err := s.PodClient(pod)
	if err != nil {
		return err
	}
	store := "http://" + net.JoinHostPort(config["host"], config["port"]) + config["uri"]
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, store, &batch)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the store answers %s", response.Status)
	}
	for file, size := range read {
		s.shipped[file] += size
	}
	return nil
}

// unread returns the whole lines of a file from an offset on. A file that has just gone has none.
func unread(name string, offset int64) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, offset, 1<<20))
	return string(text[:bytes.LastIndexByte(text, '\n')+1])
}

func toLua(state *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case map[string]any:
		table := state.NewTable()
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
		return table
	}
	return lua.LNil
}

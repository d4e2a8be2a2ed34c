// Package fluentbit stands in for Fluent Bit between a container's log file and the store. It takes its filter and its
// output from the release's values.
package fluentbit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// Values is what the stand-in reads of the chart's values.
type Values struct {
	Config     struct{ Filters, Outputs string }
	LuaScripts map[string]string
}

// An Origin is the container that printed a line.
type Origin struct{ Node, Namespace, Pod, Container string }

// File is the name by which Fluent Bit finds the container's log.
func (o Origin) File() string {
	id := strings.Repeat("0a", 32)
	return fmt.Sprintf("/var/log/containers/%s_%s_%s-%s.log", o.Pod, o.Namespace, o.Container, id)
}

var errDropped = errors.New("the script drops the line")

// A Filter turns the lines of log files into records. It is not safe for concurrent use.
type Filter struct {
	settings map[string]string
	state    *lua.LState
}

// New loads the release's script. The caller closes the filter.
func New(values Values) (*Filter, error) {
	settings := map[string]string{}
	for line := range strings.Lines(values.Config.Filters + values.Config.Outputs) {
		if key, value, found := strings.Cut(strings.TrimSpace(line), " "); found {
			settings[strings.ToLower(key)] = value
		}
	}
	if strings.Count(values.Config.Filters, "[FILTER]") != 2 || settings["record"] != "node ${NODE_NAME}" {
		return nil, errors.New("the stand-in knows only a filter that adds the node, and then a script")
	}
	// table.concat puts all of its parts on the stack.
	state := lua.NewState(lua.Options{RegistrySize: lua.RegistrySize, RegistryMaxSize: 1 << 22})
	script := path.Base(settings["script"])
	if err := state.DoString(values.LuaScripts[script]); err != nil {
		state.Close()
		return nil, fmt.Errorf("load %s: %w", script, err)
	}
	return &Filter{settings, state}, nil
}

// Close frees the script.
func (f *Filter) Close() { f.state.Close() }

// Address is the store's host and port.
func (f *Filter) Address() string { return net.JoinHostPort(f.settings["host"], f.settings["port"]) }

// URI is the path and query to which records are posted.
func (f *Filter) URI() string { return f.settings["uri"] }

// Encode returns the records for a part of a container's log file, as JSON lines, and how much of the part they cover.
// The rest ends in the middle of a line.
func (f *Filter) Encode(origin Origin, file string) (records []byte, covered int, err error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	unfinished, read, whole := map[string]string{}, 0, 0
	for line := range strings.Lines(file) {
		read += len(line)
		cri := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
		if len(cri) < 4 || !strings.HasSuffix(line, "\n") {
			continue
		}
		stamp, stream, isLast := cri[0], cri[1], cri[2] == "F"
		unfinished[stream] += cri[3]
		if !isLast {
			continue
		}
		record, err := f.record(origin, stamp, stream, unfinished[stream])
		if err == nil {
			err = encoder.Encode(record)
		}
		if err != nil && !errors.Is(err, errDropped) {
			return nil, 0, fmt.Errorf("filter a line of %s: %w", origin.Pod, err)
		}
		delete(unfinished, stream)
		if len(unfinished) == 0 {
			covered, whole = read, out.Len()
		}
	}
	return out.Bytes()[:whole], covered, nil
}

// record hands the script what the filters before it would, and takes all that it returns.
func (f *Filter) record(origin Origin, stamp, stream, text string) (map[string]string, error) {
	at, err := time.Parse(time.RFC3339Nano, stamp)
	if err != nil {
		return nil, err
	}
	read := f.state.NewTable()
	for name, value := range map[string]string{
		"time": stamp, "stream": stream, "_p": "F", "log": text, "node": origin.Node, "file": origin.File(),
	} {
		read.RawSetString(name, lua.LString(value))
	}
	call := lua.P{Fn: f.state.GetGlobal(f.settings["call"]), NRet: 3, Protect: true}
	if err := f.state.CallByParam(call, lua.LString("containers"), lua.LNumber(at.Unix()), read); err != nil {
		return nil, err
	}
	defer f.state.Pop(call.NRet)
	if code := f.state.ToInt(-call.NRet); code == -1 {
		return nil, errDropped
	}
	record := map[string]string{f.settings["json_date_key"]: stamp}
	f.state.ToTable(-1).ForEach(func(name, value lua.LValue) { record[name.String()] = value.String() })
	return record, nil
}

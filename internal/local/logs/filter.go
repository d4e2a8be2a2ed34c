package logs

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"
)

const (
	defaultLevel = "info"
	// maxFieldName is the length of the longest name that the store takes.
	maxFieldName = 128
)

// A filter runs a Lua function as Fluent Bit would, to learn a line's level. It is not safe for concurrent use.
type filter struct {
	state    *lua.LState
	function *lua.LFunction
}

func newFilter(script, name string) (*filter, error) {
	state := lua.NewState()
	if err := state.DoString(script); err != nil {
		return nil, fmt.Errorf("load log filter: %w", err)
	}
	function, ok := state.GetGlobal(name).(*lua.LFunction)
	if !ok {
		return nil, fmt.Errorf("load log filter: the script defines no function %q", name)
	}
	return &filter{state: state, function: function}, nil
}

// level falls back on the default when the script fails or sets none: a line is worth more than its level.
func (f *filter) level(line Line) string {
	tag := lua.LString("kube." + line.Name)
	timestamp := lua.LNumber(float64(line.Time.UnixNano()) / float64(time.Second))
	call := lua.P{Fn: f.function, NRet: 3, Protect: true}
	if err := f.state.CallByParam(call, tag, timestamp, f.record(line)); err != nil {
		return defaultLevel
	}
	defer f.state.Pop(call.NRet)
	if record, ok := f.state.Get(-1).(*lua.LTable); ok {
		if level, ok := record.RawGetString("level").(lua.LString); ok && level != "" {
			return string(level)
		}
	}
	return defaultLevel
}

// record builds what the script is handed in a cluster: the fields of a line that is a JSON object, and over them the
// line itself.
func (f *filter) record(line Line) *lua.LTable {
	record := f.state.CreateTable(0, 4)
	if strings.HasPrefix(strings.TrimSpace(line.Text), "{") {
		var object map[string]any
		// Bad syntax leaves the object empty. A number that is too large costs only its own field.
		_ = json.Unmarshal([]byte(line.Text), &object)
		flatten(record, "", object)
	}
	record.RawSetString("log", lua.LString(line.Text))
	return record
}

// flatten adds an object's texts and numbers to a record, and joins nested names with dots.
func flatten(record *lua.LTable, prefix string, object map[string]any) {
	for key, value := range object {
		switch value := value.(type) {
		case string:
			record.RawSetString(prefix+key, lua.LString(value))
		case float64:
			record.RawSetString(prefix+key, lua.LNumber(value))
		case map[string]any:
			if len(prefix+key) < maxFieldName {
				flatten(record, prefix+key+".", value)
			}
		}
	}
}

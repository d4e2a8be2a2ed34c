package logs

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"
)

const defaultLevel = "info"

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

// record builds what Fluent Bit's kubernetes filter hands on with Merge_Log: the fields of a line that is a JSON
// object, and over them the line itself and its origin.
func (f *filter) record(line Line) *lua.LTable {
	var object any
	var record *lua.LTable
	if strings.HasPrefix(line.Text, "{") && json.Unmarshal([]byte(line.Text), &object) == nil {
		record = f.value(object).(*lua.LTable)
	} else {
		record = f.state.CreateTable(0, 4)
	}
	name := lua.LString(line.Name)
	origin := f.state.CreateTable(0, 3)
	origin.RawSetString("namespace_name", name)
	origin.RawSetString("pod_name", name)
	origin.RawSetString("container_name", name)
	record.RawSetString("kubernetes", origin)
	record.RawSetString("app", name)
	record.RawSetString("log", lua.LString(line.Text))
	return record
}

// value converts decoded JSON to Lua.
func (f *filter) value(decoded any) lua.LValue {
	switch decoded := decoded.(type) {
	case string:
		return lua.LString(decoded)
	case float64:
		return lua.LNumber(decoded)
	case bool:
		return lua.LBool(decoded)
	case []any:
		table := f.state.CreateTable(len(decoded), 0)
		for _, element := range decoded {
			table.Append(f.value(element))
		}
		return table
	case map[string]any:
		table := f.state.CreateTable(0, len(decoded))
		for key, element := range decoded {
			table.RawSetString(key, f.value(element))
		}
		return table
	default:
		return lua.LNil
	}
}

package collector

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

// A levelCase is a record, as Lua source so that any interpreter can run it, and the level it must get.
type levelCase struct{ want, record string }

// text is the record of a plain line.
func text(want, line string) levelCase {
	var literal strings.Builder
	for _, b := range []byte(line) {
		printable := b >= ' ' && b <= '~'
		if !printable || b == '"' || b == '\\' {
			fmt.Fprintf(&literal, `\%03d`, b)
		} else {
			literal.WriteByte(b)
		}
	}
	return levelCase{want, `{log = "` + literal.String() + `"}`}
}

// levelProgram is a Lua program that runs the filter on every case, and hands each result to the function report.
func levelProgram() string {
	var program strings.Builder
	program.WriteString(levelScript)
	for _, c := range levelCases {
		fmt.Fprintf(&program, `do
			local code, timestamp, record = %s("kube.app", 1234.5, %s)
			report(code .. " " .. timestamp .. " " .. record.level)
		end
		`, levelFunction, c.record)
	}
	return program.String()
}

func checkLevels(t *testing.T, results []string) {
	t.Helper()
	if len(results) != len(levelCases) {
		t.Fatalf("got %d results for %d cases", len(results), len(levelCases))
	}
	for i, c := range levelCases {
		if want := "2 1234.5 " + c.want; results[i] != want {
			t.Errorf("%s\ngot %q, want %q", c.record, results[i], want)
		}
	}
}

func TestLevelsUnderGopherLua(t *testing.T) {
	state := lua.NewState()
	defer state.Close()
	var results []string
	state.Register("report", func(state *lua.LState) int {
		results = append(results, state.CheckString(1))
		return 0
	})
	if err := state.DoString(levelProgram()); err != nil {
		t.Fatal(err)
	}
	checkLevels(t, results)
}

// fuzzLevels gives check any line, and the levels that it gets as text and as the value of a JSON line's field.
func fuzzLevels(f *testing.F, check func(t *testing.T, line, ofText, ofField string)) {
	f.Helper()
	state := lua.NewState()
	defer state.Close()
	if err := state.DoString(levelScript); err != nil {
		f.Fatal(err)
	}
	for _, c := range levelCases {
		if err := state.DoString("seed = (" + c.record + ").log"); err != nil {
			f.Fatal(err)
		}
		f.Add(state.GetGlobal("seed").String())
	}
	f.Fuzz(func(t *testing.T, line string) {
		level := func(field, value string) string {
			record := state.NewTable()
			record.RawSetString(field, lua.LString(value))
			filter := lua.P{Fn: state.GetGlobal(levelFunction), Protect: true}
			if err := state.CallByParam(filter, lua.LString("kube.app"), lua.LNumber(0), record); err != nil {
				t.Fatalf("%q as %s: %v", value, field, err)
			}
			if got := record.RawGetString(field).String(); got != value {
				t.Errorf("%q became %q", value, got)
			}
			return record.RawGetString("level").String()
		}
		ofText := level("log", line)
		if front := line[:min(len(line), 256)]; level("log", front) != ofText {
			t.Errorf("the end of %q decides its level", line)
		}
		check(t, line, ofText, level("severity", line))
	})
}

func FuzzLevel(f *testing.F) {
	fuzzLevels(f, func(t *testing.T, line, ofText, ofField string) {
		t.Helper()
		levels := strings.Fields("trace debug info warn error fatal")
		if !slices.Contains(levels, ofText) || !slices.Contains(levels, ofField) {
			t.Errorf("%q gets the levels %q and %q", line, ofText, ofField)
		}
	})
}

func TestTheScriptHoldsNothingThatHelmOrFluxExpands(t *testing.T) {
	for _, syntax := range []string{"{{", "$"} {
		if strings.Contains(recordScript, syntax) {
			t.Errorf("the script holds %q", syntax)
		}
	}
}

func BenchmarkLevel(b *testing.B) {
	for _, format := range []struct{ name, line string }{
		{"logfmt", `time=2026-12-25T10:19:01.103Z level=INFO msg="config storage" storage_type=memory`},
		{"zerolog", `2026-12-25T10:19:02Z INF Starting provider *file.Provider`},
		{"postgres", `2026-12-25 10:19:06.786 UTC [21135] LOG:  database system is ready to accept connections`},
		{"unknown", `127.0.0.1 - - [25/Dec/2026:10:19:49 +0000] "GET / HTTP/1.1" 200 615 "-" "curl/7.88.1"`},
		{"megabyte", strings.Repeat("x", 1<<20)},
	} {
		b.Run(format.name, func(b *testing.B) {
			state := lua.NewState()
			defer state.Close()
			if err := state.DoString(levelScript); err != nil {
				b.Fatal(err)
			}
			call := lua.P{Fn: state.GetGlobal(levelFunction), Protect: true}
			for b.Loop() {
				record := state.CreateTable(0, 2)
				record.RawSetString("log", lua.LString(format.line))
				if err := state.CallByParam(call, lua.LString("kube.app"), lua.LNumber(0), record); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "lines/s")
		})
	}
}

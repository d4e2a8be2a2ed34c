package manual

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func TestShellParsesAndCallsCroftRightly(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			if b.kind != shellParsed {
				continue
			}
			_, err := output(exec.Command("bash", "-n", "-c", b.text))
			if err = errors.Join(err, r.checkCalls(b.text)); err != nil {
				t.Errorf("%s: %v", b.place, err)
			}
		}
	}
}

func TestSentencesNameRealCommands(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	seen := map[string]bool{}
	for _, p := range readPages(t) {
		for _, span := range p.spans {
			if !strings.HasPrefix(span.text, "croft ") || seen[span.text] {
				continue
			}
			seen[span.text] = true
			// A sentence may leave out the arguments.
			isRightWith := func(arguments string) bool { return r.checkCalls(span.text+arguments) == nil }
			if err := r.checkCalls(span.text); err != nil && !isRightWith(" NAME") && !isRightWith(" APP JOB") {
				t.Errorf("%s: %v", span.place, err)
			}
		}
	}
}

func TestWrongCallsAreNoticed(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	for _, script := range []string{
		"croft restore",
		"croft backup later",
		"croft up --daemon",
		"sudo croft serve --instal",
		"croft users link",
		"croft users link kim --ttl 2d",
		"croft status --local --cluster",
		"croft explain no-such-rule",
		"git pull && croft render now",
		`echo "$(croft secrets show NAME)" | cat`,
	} {
		if r.checkCalls(script) == nil {
			t.Errorf("%s passes", script)
		}
	}
}

// checkCalls gives each croft command in a script to the real croft, but for a folder that cannot exist. One that is
// right gets as far as that folder, or needs none, and either way changes nothing.
func (r reader) checkCalls(script string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return err
	}
	variables := &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if name == "IFS" {
			return ""
		}
		return "value"
	})}
	var errs []error
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if ok && len(call.Args) > 0 && call.Args[0].Lit() == "sudo" {
			call.Args = call.Args[1:]
		}
		if !ok || len(call.Args) == 0 || call.Args[0].Lit() != "croft" {
			continue
		}
		args, err := expand.Fields(variables, call.Args[1:]...)
		if err != nil {
			return err
		}
		if i := slices.Index(args, "RULE"); i >= 0 {
			args[i] = "build-failed"
		}
		if i := slices.Index(args, "-C"); i >= 0 && i+1 < len(args) {
			args[i+1] = os.DevNull
		}
		cmd := r.croft("", append([]string{"-C", os.DevNull}, args...)...)
		if out, err := cmd.CombinedOutput(); err != nil && !strings.Contains(string(out), os.DevNull) {
			errs = append(errs, errors.New("croft "+strings.Join(args, " ")+"\n"+string(out)))
		}
	}
	return errors.Join(errs...)
}

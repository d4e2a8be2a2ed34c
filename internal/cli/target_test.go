package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// platformCommands are those that reach a running platform, with how each ends if it looks for the local one.
var platformCommands = []struct {
	line      string
	localCode int
	localText string
}{
	{"status", exitUnhealthy, "not running"},
	{"logs", exitCannotRun, "has not run here"},
	{"run notes tidy", exitCannotRun, "not running"},
	{"backup now", exitCannotRun, "not running"},
	{"backup list", exitCannotRun, "not running"},
	{"backup files notes", exitCannotRun, "not running"},
	{"backup get notes data --to here", exitCannotRun, "not running"},
	{"backup restore notes", exitCannotRun, "not running"},
	{"backup load notes dump.sql", exitCannotRun, "not running"},
	{"backup drill", exitCannotRun, "not running"},
	{"backup discard", exitCannotRun, "not running"},
	{"data accept notes", exitCannotRun, "has lost no data"},
}

// secretsCommands are those that reach a store of secrets, with what each says of either store.
var secretsCommands = []struct{ line, localText, clusterText string }{
	{"secrets set API_KEY", "The next croft up", "The next croft render"},
	{"secrets get API_KEY", "for --local", "for --cluster"},
	{"secrets list", "users/admin", "ca/certificate"},
	{"secrets rotate database/notes", "which the next", "the tree is rendered"},
	{"secrets sync", "on this machine", "with the SOPS store"},
}

// recordCommands are those that start from a target's record of its data.
var recordCommands = []string{"data list", "data delete notes", "data forget notes"}

// serverCommands are those of a group with targets that only a server has.
var serverCommands = []string{"backup take-over", "backup start-over"}

const chooseOne = "choose with --local or --cluster"

func allTargetLines() (lines []string) {
	for _, command := range platformCommands {
		lines = append(lines, command.line)
	}
	for _, command := range secretsCommands {
		lines = append(lines, command.line)
	}
	return slices.Concat(lines, recordCommands, []string{"secrets merge", "users sign-out"})
}

func TestEveryCommandWithATargetIsInTheTables(t *testing.T) {
	// A recovery comes before there is any platform, and e2e has the receivers for a test of the alerts.
	lines := slices.Concat(allTargetLines(), serverCommands, []string{"backup recover", "alerts test"})
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
		name := strings.TrimPrefix(cmd.CommandPath(), "croft ")
		hasTarget := cmd.Flag("local") != nil && !cmd.HasSubCommands()
		isListed := slices.ContainsFunc(lines, func(line string) bool {
			return strings.HasPrefix(line, name)
		})
		if hasTarget && !isListed {
			t.Errorf("croft %s is not tested", name)
		}
	}
	visit(newRoot(func() {}))
}

func TestOnlyAServerDecidesOnItsRepository(t *testing.T) {
	f := newRenderedFolder(t)
	for _, line := range serverCommands {
		f.run(line+" --local").expect(exitCannotRun, "only for a server")
		f.run(line+" --cluster").expect(exitCannotRun, "only for a server")
		f.run(line).expect(exitCannotRun, "has not run on this machine")
	}
}

func TestLocalWinsOverAKubeconfig(t *testing.T) {
	f := newRenderedFolder(t)
	for _, command := range platformCommands {
		for _, flags := range []string{"--local", "--local --kubeconfig elsewhere", "--context lab --local"} {
			f.run(command.line+" "+flags).expect(command.localCode, command.localText)
		}
	}
}

func TestSigningOutChoosesItsTarget(t *testing.T) {
	f := newRenderedFolder(t)
	f.run("users sign-out --local").expect(exitCannotRun, "nobody is signed in here")
	f.run("users sign-out").expect(exitOK, "push")
}

func TestFlagsChooseTheCluster(t *testing.T) {
	f := newFolder(t)
	f.pipe("hunter2", "secrets set API_KEY --local").expect(exitOK, "is set")
	for _, command := range platformCommands {
		f.run(command.line+" --cluster").expect(exitCannotRun, "there is no kubeconfig")
		f.run(command.line+" --kubeconfig elsewhere").expect(exitCannotRun, "read the kubeconfig")
		f.run(command.line+" --context lab").expect(exitCannotRun, `has no context "lab"`)
	}
	f.run("users link admin").expect(exitCannotRun, "under croft up there are passwords")
	f.run("users link admin --context lab").expect(exitCannotRun, `has no context "lab"`)
}

func TestWithoutFlagsTheTreeSaysThatThereIsACluster(t *testing.T) {
	f := newFolder(t)
	for _, command := range platformCommands {
		f.run(command.line).expect(command.localCode, command.localText)
	}
	f = newRenderedFolder(t)
	for _, command := range platformCommands {
		f.run(command.line).expect(exitCannotRun, "there is no kubeconfig")
	}
}

func TestWithBothPlatformsTheUserChooses(t *testing.T) {
	f := newRenderedFolder(t)
	f.pipe("hunter2", "secrets set API_KEY --local").expect(exitOK, "is set")
	for _, line := range allTargetLines() {
		f.run(line+" --local --cluster").expect(exitCannotRun, "[local cluster]")
		// Only a cluster has anything to sync or to merge.
		if line != "secrets sync" && line != "secrets merge" {
			f.run(line).expect(exitCannotRun, chooseOne)
		}
	}
	f.run("users link admin").expect(exitCannotRun, "there is no kubeconfig")
}

func TestFlagsChooseTheStoreOfSecrets(t *testing.T) {
	f := newRenderedFolder(t)
	for _, command := range secretsCommands {
		f.pipe("for --local", command.line+" --local").expect(exitOK, command.localText)
		f.pipe("for --cluster", command.line+" --cluster").expect(exitOK, command.clusterText)
		if strings.HasPrefix(command.line, "secrets set") {
			f.run("render --no-check").expect(exitOK, "Files:")
		}
	}
}

func TestSecretsAfterInitAndUpAreTheLocalOnes(t *testing.T) {
	f := newFolder(t)
	f.pipe("hunter2", "secrets set API_KEY --local").expect(exitOK, "is set")
	f.run("secrets get API_KEY").expect(exitOK, "hunter2")
}

func TestSecretsNeverChangeStoreInSilence(t *testing.T) {
	f := newFolder(t)
	f.pipe("first", "secrets set API_KEY").expect(exitOK, "The next croft render")
	f.pipe("second", "secrets set API_KEY --local").expect(exitOK, "The next croft up")
	f.pipe("third", "secrets set API_KEY").expect(exitCannotRun, chooseOne)
	f.run("secrets get API_KEY --cluster").expect(exitOK, "first")
	f.run("secrets get API_KEY --local").expect(exitOK, "second")
}

package service

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/internal/local"
)

// settle does what ends a serve, given the config that is current by then.
func (f *fakeMachine) settle(current string) {
	f.t.Helper()
	check(f.t, f.readRecord())
	f.Follow(current)
	changes, err := f.Settle(f.t.Context(), local.SystemServer)
	check(f.t, err)
	check(f.t, f.Apply(f.t.Context(), changes))
}

// begin does what a serve does before it applies a config.
func (f *fakeMachine) begin(config string, setup Setup) {
	f.t.Helper()
	both := setup
	if former, isKnown := f.Served(); isKnown {
		both.Demands = setup.Keeping(former)
	}
	f.mustInstall(both)
	check(f.t, f.Expect(config, setup))
}

func TestTheMachineEndsAsTheCurrentConfigNeedsIt(t *testing.T) {
	const filmsUnit, musicUnit = unitsFolder + "/mnt-croft-films.mount", unitsFolder + "/mnt-croft-music.mount"
	f := newFakeMachine(t)
	films, music := f.setup(), f.setup()
	films.Exports = []local.Export{{Source: "nas:/films", MountPoint: "/mnt/croft/films"}}
	films.Paths, films.LowestPort = []local.HostPath{{Path: "/home/kim/films"}}, 53
	music.Exports = []local.Export{{Source: "nas:/music", MountPoint: "/mnt/croft/music"}}
	music.Guards.Rules = "other rules\n"
	expectFilms := func() {
		t.Helper()
		contains(t, f.read(filmsUnit), "nas:/films")
		contains(t, f.read(sysctlFile), "=53\n")
		lacks(t, f.read(unitFile), "ProtectHome")
	}
	f.begin("films", films)
	f.settle("films")

	t.Log("Nothing is taken away before the outcome is known, and a refusal undoes the additions.")
	f.begin("music", music)
	expectFilms()
	contains(t, f.read(musicUnit), "nas:/music")
	f.settle("films")
	expectFilms()
	lacks(t, f.read(musicUnit)+f.read(rulesFile), "nas:/music", "other rules")

	t.Log("A success takes away what only the former config needed, and starts no service that has been stopped.")
	f.begin("music", music)
	f.failing, f.commands = append(f.failing, "systemctl is-active --quiet "+Unit), nil
	f.settle("music")
	contains(t, f.read(musicUnit)+f.read(rulesFile)+f.read(unitFile)+f.read(sysctlFile),
		"nas:/music", "other rules", "ProtectHome=yes", "=443\n")
	lacks(t, f.read(filmsUnit)+strings.Join(f.commands, "\n"), "nas:/films", "restart "+Unit)

	t.Log("A rollback's config has the needs of the one that it was made from.")
	f.settle("rolled back")
	contains(t, f.read(musicUnit), "nas:/music")
}

func TestANewFolderIsTheProjectOfWhoeverRanSudo(t *testing.T) {
	t.Setenv("SUDO_UID", "1234")
	t.Setenv("SUDO_GID", "1234")
	// Anyone may make a folder there.
	dir := filepath.Join("/tmp", filepath.Base(filepath.Dir(t.TempDir()))+"-new", "box")
	if operator := Operator(dir, "secrets"); operator.UID != 1234 {
		t.Errorf("the operator is %d", operator.UID)
	}
	if _, err := os.Stat(filepath.Dir(dir)); err == nil {
		t.Error("the folder has been made")
	}
}

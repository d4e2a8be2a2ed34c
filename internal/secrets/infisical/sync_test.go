package infisical

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/infisical/infisicaltest"
)

// The two copies of one secret.
const (
	databaseFolder, appFolder = "/infra/postgres", "/nodes/core/notes"
	inDatabase, inApp         = databaseFolder + "/PASSWORD", appFolder + "/PASSWORD"
)

func storedAt(keys ...string) []StoredSecret {
	var storedSecrets []StoredSecret
	for _, key := range keys {
		storedSecrets = append(storedSecrets, StoredSecret{
			Folder: path.Dir(key),
			Key:    path.Base(key),
			Secret: plan.Secret{Name: path.Base(key), Recipe: plan.Supplied},
		})
	}
	return storedSecrets
}

func agree(*Entry) (bool, error) { return true, nil }

func surveyed(t *testing.T, client *Client, value string) *Survey {
	t.Helper()
	survey, err := client.Survey(t.Context(), storedAt(inDatabase, inApp), secrets.Values{"PASSWORD": value})
	if err != nil {
		t.Fatal(err)
	}
	return survey
}

// stored returns the two copies, with "-" for one that does not exist.
func stored(server *infisicaltest.Server) [2]string {
	pair := [2]string{"-", "-"}
	for i, key := range []string{inDatabase, inApp} {
		if value, ok := server.Values()[key]; ok {
			pair[i] = value
		}
	}
	return pair
}

func TestSyncKeepsTheCopiesOfASecretTogether(t *testing.T) {
	type (
		pair   = [2]string
		states = [2]State
		server = *infisicaltest.Server
	)
	deny := func(folder string, action infisicaltest.Action) func(server) {
		return func(s server) { s.Deny(folder, action) }
	}
	guard := func(folders ...string) func(server) {
		return func(s server) {
			for _, folder := range folders {
				s.RequireApproval(folder)
			}
		}
	}
	for name, test := range map[string]struct {
		before, after pair
		// console leaves the value out of the operator's file, which otherwise has "new".
		console bool
		// answer is empty if nothing may be asked.
		answer string
		setUp  func(server)
		states states
		err    string
	}{
		"both missing": {before: pair{"-", "-"}, after: pair{"new", "new"}, states: states{Filed, Filed}},
		"one missing":  {before: pair{"new", "-"}, after: pair{"new", "new"}, states: states{InSync, Filed}},
		"one empty":    {before: pair{"", "new"}, after: pair{"new", "new"}, states: states{Filed, InSync}},
		"drift is kept": {
			before: pair{"old", "new"}, answer: "no",
			after: pair{"old", "new"}, states: states{Differs, InSync},
		},
		"drift that is kept holds back the missing copy": {
			before: pair{"old", "-"}, answer: "no",
			after: pair{"old", "-"}, states: states{Differs, Missing},
		},
		"overwritten": {
			before: pair{"old", "older"}, answer: "yes",
			after: pair{"new", "new"}, states: states{Overwritten, Overwritten},
		},
		"overwritten and filed": {
			before: pair{"-", "old"}, answer: "yes",
			after: pair{"new", "new"}, states: states{Filed, Overwritten},
		},
		"the second overwrite is forbidden": {
			before: pair{"old", "old"}, answer: "yes", setUp: deny(appFolder, infisicaltest.Edit),
			after: pair{"old", "old"}, states: states{Differs, Differs}, err: "needs Modify",
		},
		"the missing copy is forbidden": {
			before: pair{"-", "old"}, answer: "yes", setUp: deny(databaseFolder, infisicaltest.Create),
			after: pair{"-", "old"}, states: states{Missing, Differs}, err: "needs Create",
		},
		"the second copy is rotated by Infisical": {
			before: pair{"old", "old"}, answer: "yes", setUp: func(s server) { s.Rotate(inApp) },
			after: pair{"old", "old"}, states: states{Differs, Differs}, err: "rotates that key",
		},
		"a folder is forbidden": {
			before: pair{"-", "-"}, setUp: deny("/nodes/core", infisicaltest.CreateFolder),
			after: pair{"-", "-"}, states: states{Missing, Missing}, err: "Create on secret folders in /nodes/core",
		},
		"a key that cannot be seen is not overwritten": {
			before: pair{"old", "old"}, setUp: func(s server) {
				s.Deny(databaseFolder, infisicaltest.Describe)
				s.Deny(appFolder, infisicaltest.Describe)
			},
			after: pair{"old", "old"}, states: states{Missing, Missing}, err: "needs Describe Secret",
		},
		"filing is held": {
			before: pair{"-", "-"}, setUp: guard(appFolder),
			after: pair{"new", "-"}, states: states{Filed, AwaitingApproval},
		},
		"the first overwrite is held": {
			before: pair{"old", "old"}, answer: "yes", setUp: guard(databaseFolder),
			after: pair{"old", "old"}, states: states{AwaitingApproval, Differs},
		},
		"the second overwrite is held": {
			before: pair{"old", "old"}, answer: "yes", setUp: guard(appFolder),
			after: pair{"old", "old"}, states: states{Differs, AwaitingApproval},
		},
		"both overwrites are held": {
			before: pair{"old", "old"}, answer: "yes", setUp: guard(databaseFolder, appFolder),
			after: pair{"old", "old"}, states: states{AwaitingApproval, AwaitingApproval},
		},
		"a held overwrite holds back the missing copy": {
			before: pair{"-", "old"}, answer: "yes", setUp: guard(appFolder),
			after: pair{"-", "old"}, states: states{Missing, AwaitingApproval},
		},
		"entered in the console": {
			console: true, before: pair{"a", "a"},
			after: pair{"a", "a"}, states: states{InSync, InSync},
		},
		"entered only once": {
			console: true, before: pair{"a", "-"},
			after: pair{"a", "-"}, states: states{InSync, Missing},
		},
		"entered differently": {
			console: true, before: pair{"a", "b"},
			after: pair{"a", "b"}, states: states{Differs, Differs},
		},
		"entered nowhere": {
			console: true, before: pair{"-", ""},
			after: pair{"-", ""}, states: states{Missing, Missing},
		},
	} {
		t.Run(name, func(t *testing.T) {
			client, server := connected(t)
			for i, key := range []string{inDatabase, inApp} {
				if test.before[i] != "-" {
					server.Set(key, test.before[i])
				}
			}
			if test.setUp != nil {
				test.setUp(server)
			}
			value := "new"
			if test.console {
				value = ""
			}
			survey, asked := surveyed(t, client, value), false
			err := client.Sync(t.Context(), survey, func(*Entry) (bool, error) {
				asked = true
				return test.answer == "yes", nil
			})
			if test.err != "" {
				errorSays(t, err, test.err)
			} else if err != nil || !server.HasFolder(databaseFolder) || !server.HasFolder(appFolder) {
				t.Errorf("the folders were not made: %v", err)
			}
			copies := survey.Entries[0].Copies
			got := states{copies[0].State, copies[1].State}
			if got != test.states || stored(server) != test.after || asked != (test.answer != "") {
				t.Errorf("states %q, values %q, asked: %t", got, stored(server), asked)
			}
		})
	}
}

func TestAnOverwriteThatIsCutShortIsUndone(t *testing.T) {
	// The second write reaches the server, and its answer does not come back.
	cutShort := func(t *testing.T, stayDown bool) (*infisicaltest.Server, error) {
		t.Helper()
		client, server := connected(t)
		server.Set(inDatabase, "old")
		server.Set(inApp, "old")
		survey := surveyed(t, client, "new")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			if server.Values()[inDatabase] != "new" || ctx.Err() != nil && !stayDown {
				return false
			}
			server.Set(inApp, "new")
			cancel()
			w.WriteHeader(http.StatusGatewayTimeout)
			return true
		})
		return server, client.Sync(ctx, survey, agree)
	}
	server, err := cutShort(t, false)
	if err == nil || errors.Is(err, ErrSplit) || stored(server) != [2]string{"old", "old"} {
		t.Errorf("values %q after: %v", stored(server), err)
	}
	if _, err := cutShort(t, true); !errors.Is(err, ErrSplit) {
		t.Errorf("a failure to undo gives: %v", err)
	}
}

func TestSyncFinishesWhatWasApproved(t *testing.T) {
	client, server := connected(t)
	server.Set(inDatabase, "old")
	server.Set(inApp, "old")
	server.RequireApproval(appFolder)
	for range 2 {
		if err := client.Sync(t.Context(), surveyed(t, client, "new"), agree); err != nil {
			t.Fatal(err)
		}
		server.Approve()
	}
	if got := stored(server); got != [2]string{"new", "new"} {
		t.Errorf("values %q", got)
	}
}

func TestAKeyAddedMeanwhileIsNotOverwritten(t *testing.T) {
	client, server := connected(t)
	survey := surveyed(t, client, "new")
	server.Set(inDatabase, "theirs")
	errorSays(t, client.Sync(t.Context(), survey, agree), "already exists", "added just now")
	if got := stored(server); got != [2]string{"theirs", "-"} {
		t.Errorf("values %q", got)
	}
}

func TestAnInterruptedQuestionWritesNothing(t *testing.T) {
	client, server := connected(t)
	server.Set(inApp, "old")
	survey := surveyed(t, client, "new")
	server.Requests()
	err := client.Sync(t.Context(), survey, func(*Entry) (bool, error) { return false, context.Canceled })
	if requests := server.Requests(); !errors.Is(err, context.Canceled) || len(requests) > 0 {
		t.Errorf("%v, after %q", err, requests)
	}
}

func TestAValueThatCannotBeReadStopsTheSurvey(t *testing.T) {
	client, server := connected(t)
	server.Set(inApp, "old")
	server.Deny(appFolder, infisicaltest.ReadValue)
	for _, want := range []string{"403", "hides the value of PASSWORD"} {
		_, err := client.Survey(t.Context(), storedAt(inApp), nil)
		errorSays(t, err, "read "+appFolder, want, "Read Value")
		server.MaskValues()
	}
}

func TestSyncWritesAFolderAtATimeAndLeavesOtherKeys(t *testing.T) {
	client, server := connected(t)
	want := map[string]string{
		"/nodes/core/notes/OLD":  "${A}",
		"/nodes/gone/app/KEY":    "x",
		"/infrastructure/THEIRS": "x",
		"/THEIRS":                "x",
	}
	for key, value := range want {
		server.Set(key, value)
	}
	storedSecrets := storedAt(inDatabase, databaseFolder+"/A", inApp, appFolder+"/A")
	values := secrets.Values{"PASSWORD": "p", "A": "a"}
	maps.Copy(want, map[string]string{inDatabase: "p", inApp: "p", databaseFolder + "/A": "a", appFolder + "/A": "a"})
	firstWrites := []string{"POST /api/v2/folders", "POST /api/v4/secrets/batch", "POST /api/v4/secrets/batch"}
	for _, writes := range [][]string{firstWrites, nil} {
		survey, err := client.Survey(t.Context(), storedSecrets, values)
		if err != nil {
			t.Fatal(err)
		}
		if reads := server.Requests(); !slices.Equal(reads, slices.Repeat([]string{"GET /api/v4/secrets"}, 3)) {
			t.Errorf("the survey sent %q", reads)
		}
		if err := client.Sync(t.Context(), survey, agree); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(writes, server.Requests()) + cmp.Diff(want, server.Values()) +
			cmp.Diff([]string{"/nodes/core/notes/OLD", "/nodes/gone/app/KEY"}, survey.Unread); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAReferenceIsDriftEvenIfItExpandsToTheValue(t *testing.T) {
	client, server := connected(t)
	server.Set(appFolder+"/OTHER", "new")
	server.Set(inApp, "${OTHER}")
	if got := surveyed(t, client, "new").Entries[0].Paths(Differs); !slices.Equal(got, []string{inApp}) {
		t.Errorf("differs at %q", got)
	}
}

func TestAnyValueIsStoredWhole(t *testing.T) {
	client, server := connected(t)
	piece := rapid.SampledFrom([]string{
		"a", "é", " ", "\n", "\r", "\t", "\u00a0", "\u0085", "\u2028", "\ufeff",
		"${A}", "$", `"`, `\`, "<", encodedPrefix,
	})
	rapid.Check(t, func(rt *rapid.T) {
		value := strings.Join(rapid.SliceOfN(piece, 1, 5).Draw(rt, "pieces"), "")
		if err := client.Sync(t.Context(), surveyed(t, client, value), agree); err != nil {
			rt.Fatal(err)
		}
		got := server.Values()[inApp]
		if strings.Contains(got, "${") {
			rt.Errorf("%q would be expanded", got)
		}
		if encoded, ok := strings.CutPrefix(got, encodedPrefix); ok {
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			got = string(decoded)
		}
		if inSync := surveyed(t, client, value).Entries[0].Paths(InSync); got != value || len(inSync) != 2 {
			rt.Errorf("%q is stored as %q, and in step at %q", value, got, inSync)
		}
	})
}

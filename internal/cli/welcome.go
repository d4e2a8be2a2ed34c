package cli

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

// welcome says what up did, where to go, how to sign in and how to trust the local CA.
func welcome(w io.Writer, croft string, s *spec.Spec, state local.State, run local.Run) error {
	colours := paletteFor(w)
	headline := "The platform is up."
	if !run.Status.Components.Healthy() {
		headline = "The platform is up in part."
	}
	fmt.Fprintln(w, colours.paint(bold, headline)+describeChanges(run))

	links, troubles := destinations(s, run.Status.Components)
	fmt.Fprintln(w)
	printRows(w, "  ", links)
	if len(troubles) > 0 {
		fmt.Fprintln(w)
		printComponents(w, "  ", troubles)
	}

	user := firstUser(s)
	secret := plan.UserPassword(user).Name
	values, err := state.Secrets().Load()
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "\nSign in as %s.\n", colours.paint(bold, s.Users[user].Email))
	if err := state.Introduce(func() {
		fmt.Fprintf(w, "  Password, shown this once: %s\n", colours.paint(bold, values[secret]))
	}); err != nil {
		return err
	}
	fmt.Fprintf(w, "  To print the password: %s secrets get %s --local\n", croft, secret)
	for _, name := range s.UserOrder {
		if secret := plan.UserPassword(name).Name; !run.LostSecrets() && name != user && slices.Contains(run.NewSecrets, secret) {
			fmt.Fprintf(w, "  For %s, who is new: %s secrets get %s --local\n", s.Users[name].Email, croft, secret)
		}
	}

	if run.NewCA {
		fmt.Fprint(w, "\nThe local CA is new, because the last one was lost or near the end of its life.")
	}
	if run.Fresh || run.NewCA {
		fmt.Fprintf(w, "\nYour browser will warn until it trusts the local CA, which can vouch only for %s.\n", s.Domain)
		printRows(w, "  ", trustHints(state.CA()))
	}
	return nil
}

// firstUser returns the first who can sign in. There is always an administrator.
func firstUser(s *spec.Spec) string {
	return s.UserOrder[slices.IndexFunc(s.UserOrder, func(name string) bool { return s.Users[name].In(spec.Administrators, spec.Users) })]
}

func describeChanges(run local.Run) string {
	if run.Fresh {
		return ""
	}
	var out strings.Builder
	for _, change := range []struct {
		verb  string
		names []string
	}{
		{"Started", run.Changes.Started}, {"Restarted", run.Changes.Restarted},
		{"Reloaded", run.Changes.Reloaded}, {"Stopped", run.Changes.Stopped},
	} {
		if len(change.names) > 0 {
			fmt.Fprintf(&out, " %s %s.", change.verb, strings.Join(change.names, ", "))
		}
	}
	if out.Len() == 0 {
		return " Nothing has changed."
	}
	return out.String()
}

// destinations sorts the components into pages worth visiting and those that are not ready.
func destinations(s *spec.Spec, components health.Components) (links [][]string, troubles health.Components) {
	titles := map[string]string{}
	for _, d := range platform.Definitions(s) {
		if d.Linked() {
			titles[d.Name] = d.Title
		}
	}
	for _, c := range components {
		switch {
		case c.State != health.Ready:
			troubles = append(troubles, c)
		case titles[c.Name] != "":
			links = append(links, []string{titles[c.Name], c.URL})
		}
	}
	return links, troubles
}

func trustHints(ca string) [][]string {
	path := shellWord(ca)
	browser := []string{"Chrome", "certutil -d sql:$HOME/.pki/nssdb -A -t C,, -n " + shellWord("croft "+ca) + " -i " + path}
	if runtime.GOOS == "darwin" {
		browser = []string{"Safari, Chrome", "security add-trusted-cert -k ~/Library/Keychains/login.keychain-db " + path}
	}
	return [][]string{
		browser,
		{"Firefox", "Settings > Certificates > View Certificates > Authorities > Import: " + ca},
		{"curl", "--cacert " + path},
	}
}

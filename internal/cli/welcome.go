package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

// printWelcome says what up did, where to go, how to sign in and how to trust the local CA.
func printWelcome(w io.Writer, croft string, welcome ops.Welcome) {
	headline := "The platform is up."
	if !welcome.Components.Healthy() {
		headline = "The platform is up in part."
	}
	headline = paletteFor(w).Paint(ansi.Bold, headline)
	if !welcome.Fresh {
		headline += " " + describeChanges(welcome.Changes)
	}
	fmt.Fprintln(w, headline+"\n")
	printLinks(w, welcome.Links)
	printPublished(w, welcome.Components)

	isReady := func(c health.Component) bool { return c.State == health.Ready }
	if notReady := slices.DeleteFunc(slices.Clone(welcome.Components), isReady); len(notReady) > 0 {
		fmt.Fprintln(w)
		printComponents(w, "  ", notReady)
	}
	if len(welcome.UnusedImages) > 0 {
		fmt.Fprintf(w, "\nTo run %s here too, pass --images, or put up: {images: true} in croft.yaml.\n",
			prose.List(welcome.UnusedImages))
	}
	if len(welcome.NewRecords) > 0 {
		fmt.Fprintln(w)
		printRecords(w, welcome.NewRecords)
	}
	printSignIn(w, croft, welcome)
	if welcome.Target == ops.Server {
		printServerTrust(w, croft, welcome)
	} else {
		printLocalTrust(w, welcome)
	}
}

// printServerTrust says what browsers on other machines will make of a server's certificates.
func printServerTrust(w io.Writer, croft string, welcome ops.Welcome) {
	if len(welcome.AwaitedCertificates) > 0 {
		fmt.Fprintf(w, "\nACME has yet to issue a certificate for %s.\n", prose.List(welcome.AwaitedCertificates))
		fmt.Fprintf(w, "  That can take a minute or two. To see what holds one up: %s status --server\n", croft)
	}
	isNews := welcome.Fresh || welcome.NewCA
	if welcome.CA == "" || !isNews {
		return
	}
	hosts := "these hosts"
	if welcome.PublicByACME {
		hosts = "the internal hosts"
	}
	fmt.Fprintln(w)
	if welcome.NewCA {
		fmt.Fprint(w, "The private CA has a new certificate. ")
	}
	fmt.Fprintf(w, "Each device will warn of %s until it trusts the platform's private CA.\n", hosts)
	fmt.Fprintf(w, "  Copy this file to it, and import it as an authority: "+
		"%s secrets get ca/certificate --server > croft-ca.crt\n", croft)
}

func printLocalTrust(w io.Writer, welcome ops.Welcome) {
	if welcome.NewCA {
		fmt.Fprint(w, "\nThe local CA is new, because the last one was lost or near the end of its life.")
	}
	if welcome.Fresh || welcome.NewCA {
		fmt.Fprintf(w, "\nYour browser will warn until it trusts the local CA, which can vouch only for %s.\n",
			welcome.Domain)
		printRows(w, "  ", trustHints(welcome.CA))
	}
}

func describeChanges(changes ops.Changes) string {
	var sentences []string
	add := func(verb string, names []string) {
		if len(names) > 0 {
			sentences = append(sentences, verb+" "+strings.Join(names, ", ")+".")
		}
	}
	add("Started", changes.Started)
	add("Restarted", changes.Restarted)
	add("Reloaded", changes.Reloaded)
	add("Scheduled", changes.Scheduled)
	add("Stopped", changes.Stopped)
	if len(sentences) == 0 {
		return "Nothing has changed."
	}
	return strings.Join(sentences, " ")
}

func printLinks(w io.Writer, links []ops.Link) {
	var rows [][]string
	for _, link := range links {
		rows = append(rows, []string{link.Title, link.URL})
	}
	printRows(w, "  ", rows)
}

func printSignIn(w io.Writer, croft string, welcome ops.Welcome) {
	colours := paletteFor(w)
	fmt.Fprintf(w, "\nSign in as %s.\n", colours.Paint(ansi.Bold, welcome.User.Email))
	if welcome.Password != "" {
		fmt.Fprintf(w, "  Password, shown this once: %s\n", colours.Paint(ansi.Bold, welcome.Password))
	}
	flag := welcome.Target.Flag()
	fmt.Fprintf(w, "  To print the password: %s secrets get %s %s\n", croft, welcome.User.PasswordSecret, flag)
	for _, user := range welcome.NewUsers {
		fmt.Fprintf(w, "  For %s, who is new: %s secrets get %s %s\n", user.Email, croft, user.PasswordSecret, flag)
	}
}

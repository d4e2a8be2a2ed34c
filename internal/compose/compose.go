// Package compose turns a compose file into the text of one app in croft.yaml. It uses no network and writes nothing.
//
// The file is a stranger's. compose-go would read whatever it names, so every file is read here, through a sandbox and
// within croft's limits, and compose-go is given text to substitute, merge, validate and parse. The steps are:
//
//  1. Load the file with what it includes and extends. A variable with no value or with a password leaves a mark.
//  2. Make a container of each service, with its variables, mounts and ports.
//  3. Choose the web service, drop a proxy that only leads to it, and name the app.
//  4. Replace PostgreSQL by the shared one if that is certain, and give each database that stays a dump.
//  5. Rewrite the hosts that refer to renamed services, and the addresses that mean the app's own.
//  6. Take out every password, and settle the other variables that have no value.
//  7. Turn one-shot services into init commands, and schedulers into jobs.
//  8. Give the images exact tags, and write the text.
package compose

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/sirupsen/logrus"
)

// Options say what to import, and what the platform has already. Only Files is required.
type Options struct {
	// Files holds the compose file or its folder, and then any files that override it.
	Files []string
	// GivenAs is the first of them as the user wrote it.
	GivenAs string
	// Name is the app's, and Web the service that becomes its own container. What is empty is worked out.
	Name, Web string
	Profiles  []string
	// EnvFiles take the place of the .env beside the compose file.
	EnvFiles []string
	// Readable lists folders that may be read besides that of the compose file.
	Readable []string

	// Reserved reports whether no app can have a name.
	Reserved func(name string) bool
	// SecretTaken reports whether a secret's name is in use, for anything but this value.
	SecretTaken func(name, value string) bool
	// HasCluster is set if the app will run in one.
	HasCluster bool
	// Published lists the ports that other apps publish.
	Published []int
	// Resolve is called once, with every image, and returns an answer for each. Without it, tags stay as they are.
	Resolve func(images []string) []Resolution
}

// A Resolution is an image with an exact tag or digest, or the reason why there is none.
type Resolution struct {
	Image string
	Err   error
}

// An App is the result of an import.
type App struct {
	Name string
	// Text is as [spec.AddApp] takes it.
	Text string
	// Notes are in the order of their places.
	Notes []Note
	// Secrets lists each ((secret.NAME)) of the text.
	Secrets []Secret
	// Data lists the places to which existing data can be brought.
	Data []Data
}

// NeedsLook reports whether something was not carried, or is left for the user to decide.
func (a *App) NeedsLook() bool {
	for _, note := range a.Notes {
		if note.NeedsLook {
			return true
		}
	}
	return false
}

// A Secret has no Value if the user has yet to give one.
type Secret struct{ Name, Value string }

// Data is the app's database if both Service and Volume are empty.
type Data struct {
	// Service has a command that loads a dump.
	Service string
	// Volume took the place of Folder, if the compose file mounts one that exists.
	Volume, Folder string
}

// An importer holds the state of one import.
type importer struct {
	Options
	files *sandbox
	marks marks
	notes []Note
	project

	name string
	// containers lists those that are still part of the app, in the file's order.
	containers []*container
	web        *container
	// remarks are comments about the app as a whole, and about services that are not part of it.
	remarks     []Note
	hasDatabase bool
	volumes     map[string]*volume
	secrets     []Secret
	// hidden lists the passwords that no note or comment may show.
	hidden     []string
	knownNames map[string]bool
}

// silenceLibrary is needed because compose-go warns through logrus's standard logger, and has no option not to.
var silenceLibrary = sync.OnceFunc(func() { logrus.SetOutput(io.Discard) })

// Import converts a compose file. A mistake in it is an [*Error].
func Import(ctx context.Context, options Options) (app *App, err error) {
	defer func() {
		// What was being handled is not shown, since it may be a password.
		if recover() != nil {
			app, err = nil, fmt.Errorf("%s could not be converted; this is a bug in croft", options.Files[0])
		}
	}()
	return convert(ctx, options)
}

func convert(ctx context.Context, options Options) (*App, error) {
	silenceLibrary()
	im := &importer{Options: options, volumes: map[string]*volume{}}
	if err := im.load(); err != nil {
		return nil, err
	}
	if err := im.makeContainers(ctx); err != nil {
		return nil, err
	}
	im.joinDefaults()
	if err := im.assignRoles(); err != nil {
		return nil, err
	}
	im.nameStoreAccounts()
	im.replacePostgres()
	im.fillBlankPasswords()
	im.addDumps()
	im.findCalledPorts()
	im.renameServices()
	im.useOwnAddress()
	im.addHealthChecks()
	if err := im.takeOutPasswords(); err != nil {
		return nil, err
	}
	im.settleUnsetVariables()
	im.foldOneShots()
	im.makeJobs()
	im.flagPossibleOneShots()
	im.settleVolumes()
	im.offerPorts()
	im.settleImages()
	if im.marks.err != nil {
		return nil, im.marks.err
	}
	text := im.write()
	return &App{
		Name: im.name, Text: text, Notes: im.finishedNotes(), Secrets: im.usedSecrets(text), Data: im.data(),
	}, nil
}

package spec

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// Remote is an rclone remote, which croft wraps in crypt.
type Remote struct {
	Type     string               `yaml:"type" required:"true" form:"backend" doc:"The kind of storage."`
	Options  map[string]plan.Text `yaml:"options" names:"word" refs:"secrets" doc:"The backend's options, as in rclone.conf. Passwords, keys and tokens must be secret references. A password is given as it is typed, not obscured."`
	Path     string               `yaml:"path" form:"line" doc:"The folder or bucket on the backend that holds the encrypted files. Unset, the backend's root. A backend with buckets needs this."`
	Password plan.Text            `yaml:"password" refs:"credential" doc:"The crypt password of a remote that already holds data. Unset, a password and a salt are generated."`
	Salt     plan.Text            `yaml:"salt" refs:"credential" doc:"The salt that goes with password, if there is one. rclone calls it password2."`
	Files    Access               `yaml:"files" choices:"read-write read-only hidden" default:"read-write" doc:"What the file manager may do with it."`
}

// Access is what the file manager may do with a remote.
type Access string

// The kinds of access.
const (
	ReadWrite Access = "read-write"
	ReadOnly  Access = "read-only"
	Hidden    Access = "hidden"
)

// maxRemoteName leaves room for a prefix in names that are labels too.
const maxRemoteName = 40

// What croft knows of rclone's backends.
var (
	// passwordOptions are obscured in every backend that has them, or in the one named before a dot.
	passwordOptions = []string{
		"api_password", "client_certificate_password", "file_password", "folder_password", "key_file_pass",
		"library_key", "mailbox_password", "otp_secret_key", "pass", "password", "plex_password",
		"filen.api_key", "netstorage.secret",
	}
	// credentialOptions are the common ones that hold any other credential.
	credentialOptions = []string{
		"access_grant", "api_key", "bearer_token", "client_secret", "connection_string", "key", "key_pem",
		"passphrase", "sas_url", "secret_access_key", "service_account_credentials", "token",
	}
	// placeOptions are the common ones that decide which files a backend sees.
	placeOptions = []string{
		"account", "drive_id", "endpoint", "host", "library", "namespace", "root_folder_id", "scope",
		"share_name", "team_drive", "tenant", "url", "user", "username",
	}
	// inlineOptions holds what to use for an option that names a file.
	inlineOptions = map[string]string{"key_file": "key_pem", "service_account_file": "service_account_credentials"}
	// bucketBackends keep no files at their root.
	bucketBackends = []string{
		"azureblob", "b2", "gcs", "google cloud storage", "oos", "oracleobjectstorage",
		"qingstor", "s3", "smb", "storj", "swift",
	}

	optionName = regexp.MustCompile(`^[a-z0-9_.]+$`)
	// interpolation is what rclone's parser replaces with another option's value. It has no escape.
	interpolation = regexp.MustCompile(`%\([^)]+\)s`)
)

// Obscures reports whether rclone takes an option of r's backend only in its obscured form.
func (r Remote) Obscures(option string) bool {
	return slices.Contains(passwordOptions, option) || slices.Contains(passwordOptions, r.Type+"."+option)
}

// LocationSettings lists the settings that say where r's files are, besides its type.
func (r Remote) LocationSettings() []string {
	place := []string{r.Path}
	for _, option := range placeOptions {
		if value := r.Options[option]; value != "" {
			place = append(place, option+"="+string(value))
		}
	}
	return place
}

func (v *validator) remotes() {
	for _, name := range v.namesIn("remotes") {
		at, remote := Path{"remotes", name}, v.spec.Remotes[name]
		if len(name) > maxRemoteName {
			v.report(v.locate(at), at, "a remote's name has at most %d characters", maxRemoteName)
		}
		lacksBucket := slices.Contains(bucketBackends, remote.Type) && strings.Trim(remote.Path, "/") == ""
		switch {
		case remote.Type == "crypt":
			v.fail(at.with("type"),
				"croft adds crypt itself; name the backend under it, and give this remote its password and salt")
		case remote.Type == "local" || remote.Type == "memory":
			v.fail(at.with("type"), "would keep files inside the driver's container, and lose them with it; "+
				"for a folder of a node, give a volume a host")
		case lacksBucket && !v.doubtful(at.with("path")):
			v.fail(at.with("path"),
				"needs the name of a bucket or share, since %s keeps no files at its root", remote.Type)
		}
		if remote.Salt != "" && !v.given(at.with("password")) {
			v.fail(at.with("salt"), "needs the password that it goes with")
		}
		if interpolation.MatchString(remote.Path) {
			v.fail(at.with("path"), "%s", cannotInterpolate)
		}
		for _, option := range slices.Sorted(maps.Keys(remote.Options)) {
			if at := at.with("options", option); !v.doubtful(at) {
				v.remoteOption(at, remote, option)
			}
		}
	}
}

const cannotInterpolate = "rclone would replace the %(NAME)s in it, and has no way to escape that"

func (v *validator) remoteOption(at Path, remote Remote, option string) {
	switch value := remote.Options[option]; {
	case !optionName.MatchString(option):
		meant := strings.ToLower(strings.ReplaceAll(option, "-", "_"))
		v.fail(at, "rclone would ignore it; write it as in rclone.conf%s", didYouMean(meant))
	case option == "type":
		v.fail(at, "belongs beside options, not among them")
	case inlineOptions[option] != "":
		v.fail(at, "names a file that the driver does not have; give its content as %s: ((secret.NAME))",
			inlineOptions[option])
	case value == "":
	case remote.Obscures(option) && !isOneReference(value),
		slices.Contains(credentialOptions, option) && len(value.References()) == 0:
		v.fail(at, "%v", errCredential)
	case strings.ContainsAny(string(value), "\r\n"):
		v.fail(at, "must be one line; give a longer value as ((secret.NAME))")
	case interpolation.MatchString(string(value)):
		v.fail(at, "%s", cannotInterpolate)
	}
}

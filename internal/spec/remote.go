package spec

import "github.com/croft/croft/internal/plan"

// Remote is an rclone remote, which croft wraps in crypt.
type Remote struct {
	Type    string               `yaml:"type" required:"true" form:"backend" doc:"The kind of storage."`
	Options map[string]plan.Text `yaml:"options" names:"word" refs:"secrets" doc:"The backend's options, as in rclone.conf. Passwords, keys and tokens must be secret references."`
	Files   Access               `yaml:"files" choices:"read-write read-only hidden" default:"read-write" doc:"What the file manager may do with it."`
}

// Access is what the file manager may do with a remote.
type Access string

// The kinds of access.
const (
	ReadWrite Access = "read-write"
	ReadOnly  Access = "read-only"
	Hidden    Access = "hidden"
)

// credentialOptions are the options of rclone's common backends that hold a credential.
var credentialOptions = []string{
	"api_key", "bearer_token", "client_secret", "key", "key_file_pass", "key_pem", "pass", "password", "sas_url",
	"secret_access_key", "service_account_credentials", "token",
}

func (v *validator) remotes() {
	for _, name := range v.namesIn("remotes") {
		for _, option := range credentialOptions {
			at, value := Path{"remotes", name, "options", option}, v.spec.Remotes[name].Options[option]
			if value != "" && len(value.References()) == 0 && !v.doubtful(at) {
				v.fail(at, "%v", errCredential)
			}
		}
	}
}

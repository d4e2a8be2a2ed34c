package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/local/sftp"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/secrets"
)

// SSHCommand is the command with which restic runs croft in the place of ssh. It has to call [ConnectSFTP].
const SSHCommand = "internal-ssh"

const (
	executableVariable = "CROFT_EXECUTABLE"
	knownHostsVariable = "CROFT_KNOWN_HOSTS"
	// googleVariable names a file. A secret may hold that file's content instead.
	googleVariable = "GOOGLE_APPLICATION_CREDENTIALS"
)

// A Repository runs restic on the storage that croft.yaml names, whether or not the server is running.
type Repository struct {
	location, password string
	// env has all other variables, and bin the folders that come first in PATH.
	env, bin []string
	// hidden puts references back in the place of the secrets in the location, which restic repeats.
	hidden *strings.Replacer
}

// Repository returns that of a site that names one.
func (s State) Repository(site plan.Site, values secrets.Values, restic programs.Result) (Repository, error) {
	r := Repository{
		location: withSecrets(site.Backup.Location, values), password: values[plan.BackupPassword.Name],
		env: []string{
			"TMPDIR=" + s.path(backupsDir), "RESTIC_CACHE_DIR=" + s.path(backupsDir, "cache"),
			"HOME=" + s.path(backupsDir),
		},
		bin: []string{restic.Bin},
	}
	var pairs []string
	for _, reference := range site.Backup.Location.References() {
		text := plan.Ref(string(reference))
		pairs = append(pairs, withSecrets(text, values), string(text))
	}
	r.hidden = strings.NewReplacer(pairs...)
	if err := makeFolder(s.path(backupsDir), 0o700); err != nil {
		return r, err
	}
	for _, name := range slices.Sorted(maps.Keys(site.Backup.Env)) {
		value := withSecrets(site.Backup.Env[name], values)
		if name == googleVariable && strings.HasPrefix(value, "{") {
			file := s.path(backupsDir, "google.json")
			if err := writeFile(file, []byte(value), 0o600); err != nil {
				return r, err
			}
			value = file
		}
		r.env = append(r.env, name+"="+value)
	}
	if site.Backup.Backend() == "sftp" {
		return s.withOwnSSH(r)
	}
	return r, nil
}

// withOwnSSH has restic find croft when it looks for ssh.
func (s State) withOwnSSH(r Repository) (Repository, error) {
	const script = "#!/bin/sh\nexec \"$" + executableVariable + "\" " + SSHCommand + " \"$@\"\n"
	executable, err := os.Executable()
	bin := s.path(backupsDir, "bin")
	r.bin = append(r.bin, bin)
	r.env = append(r.env, executableVariable+"="+executable, knownHostsVariable+"="+s.path(backupsDir, "known_hosts"))
	return r, errors.Join(err, makeFolder(bin, 0o700), writeFile(filepath.Join(bin, "ssh"), []byte(script), 0o700))
}

// ConnectSFTP does what restic asks of ssh, with the login that a [Repository] has put in the environment.
func ConnectSFTP(ctx context.Context, args []string, input io.Reader, output io.Writer) error {
	login := sftp.Login{Secret: os.Getenv(plan.SSHKeyVariable), KnownHosts: os.Getenv(knownHostsVariable)}
	return sftp.Connect(ctx, login, args, input, output)
}

// RepositoryAt returns the one at a location, with no password. It is reached as the user's own restic would reach it.
func RepositoryAt(location string, restic programs.Result) Repository {
	choosesRepository := func(variable string) bool {
		return strings.HasPrefix(variable, "RESTIC_PASSWORD") || strings.HasPrefix(variable, "RESTIC_REPOSITORY")
	}
	return Repository{
		location: location, env: slices.DeleteFunc(os.Environ(), choosesRepository), bin: []string{restic.Bin},
		hidden: strings.NewReplacer(),
	}
}

// withSecrets fills in a text that refers only to supplied secrets.
func withSecrets(text plan.Text, values secrets.Values) string {
	segments, _ := text.Segments() // croft.yaml has been checked
	var out strings.Builder
	for _, segment := range segments {
		out.WriteString(segment.Literal)
		if _, name := segment.Reference.Cut(); name != "" {
			out.WriteString(values[string(name)])
		}
	}
	return out.String()
}

// WithPassword returns r with another password.
func (r Repository) WithPassword(password string) Repository {
	r.password = password
	return r
}

// Recovery returns the repository that holds r's password for the operators.
func (r Repository) Recovery() Repository {
	r.location, r.password = backuplayout.RecoveryLocation(r.location), ""
	return r
}

// variables returns restic's, and a PATH that ends with path.
func (r Repository) variables(path string) []string {
	return slices.Concat(r.env, []string{
		"PATH=" + strings.Join(r.bin, ":") + ":" + path,
		"RESTIC_REPOSITORY=" + r.location, "RESTIC_PASSWORD=" + r.password,
	})
}

var (
	// failedOpen fits what restic says each time that it tries again to open a repository, for a quarter of an hour.
	failedOpen = regexp.MustCompile(`^Stat\(<config/\w*>\) returned error, retrying after [^:]*: (.*)`)
	// jsonMessage finds the words in an error that restic has printed as JSON.
	jsonMessage = regexp.MustCompile(`^\{"message_type":"exit_error".*"message":"(.*)"\}$`)
	unquoteJSON = strings.NewReplacer(`\n`, "; ", `\"`, `"`, `\\`, `\`, `\u003c`, "<", `\u003e`, ">")
)

const openAttempts = 3

// Run runs a command with restic's variables. It soon gives up on a storage that does not answer.
func (r Repository) Run(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	// env looks for the program in the PATH that it is given.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", command...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.WaitDelay = r.variables(searchPath("")), stdin, stdout, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	var complaints []string
	for lines, attempts := bufio.NewScanner(stderr), 0; lines.Scan(); {
		line := lines.Text()
		if message := jsonMessage.FindStringSubmatch(line); message != nil {
			line = unquoteJSON.Replace(message[1])
		}
		if failure := failedOpen.FindStringSubmatch(line); failure == nil {
			complaints = append(complaints, strings.TrimPrefix(line, "Fatal: "))
		} else if attempts++; attempts == openAttempts {
			giveUp(errors.New(r.explain(failure[1])))
		}
	}
	if err = cmd.Wait(); err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%s (%w)", r.explain(strings.TrimSpace(strings.Join(complaints, "\n"))), err)
}

// explain takes the secrets out of what restic has said, and adds the remedy for a folder that is closed to it.
func (r Repository) explain(complaint string) string {
	if folder := r.folder(); folder != "" {
		closed := regexp.MustCompile(regexp.QuoteMeta(folder) + `[^\n]*: permission denied`)
		if closed.MatchString(complaint) {
			complaint += "; " + howToOwn(folder)
		}
	}
	return r.hidden.Replace(complaint)
}

// Create makes the repository.
func (r Repository) Create(ctx context.Context) error {
	if folder := r.folder(); folder != "" {
		if err := checkNewFolder(folder); err != nil {
			return err
		}
	}
	return r.Run(ctx, nil, nil, "restic", "--quiet", "init")
}

// RemoveStaleLocks removes those that a restic left when it was killed, for which the next would wait in vain.
func (r Repository) RemoveStaleLocks(ctx context.Context) error {
	if folder := r.folder(); folder != "" && !hasLocks(folder) {
		return nil
	}
	return r.Run(ctx, nil, nil, "restic", "--quiet", "unlock")
}

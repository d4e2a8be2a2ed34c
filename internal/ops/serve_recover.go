package ops

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/service"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

// endorsementsName is the entry in a server's own secrets that has the operators' marks for the backups' password.
const endorsementsName = "backup/endorsements"

// A recoveryKey is what a recovery repository holds for the operators. The configuration is in the real repository,
// where restic authenticates it with this password.
type recoveryKey struct {
	Password string `json:"password"`
	// Endorsements show each operator who has served that the password, and so the repository, is not a stranger's.
	Endorsements []string `json:"endorsements"`
}

// endorseBackupPassword adds the user's marks to those that the server has. Only now is the operator's key at hand.
func endorseBackupPassword(values, inUse secrets.Values) {
	marks := append(strings.Fields(inUse[endorsementsName]), sopsfile.Endorse(values[plan.BackupPassword.Name])...)
	slices.Sort(marks)
	values[endorsementsName] = strings.Join(slices.Compact(marks), " ")
}

// storePassword puts the backups' password where an operator's key alone opens it.
func (r *serverRepository) storePassword(ctx context.Context) error {
	store, err := sopsfile.Open(r.config.Dir())
	if err != nil {
		return err
	}
	key := recoveryKey{r.values[plan.BackupPassword.Name], strings.Fields(r.values[endorsementsName])}
	plain, err := json.Marshal(key)
	if err != nil {
		return err
	}
	encrypted, err := store.EncryptForOperators(plain)
	if err != nil {
		return err
	}
	// Anyone can read the version, so the password goes into it only through the endorsements.
	version := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, store.Operators(), key.Endorsements)))
	return backup.OpenRecovery(r.access.Recovery().Run).Store(ctx, version, encrypted)
}

// Recovered describes the configuration that has been brought back.
type Recovered struct {
	Stored time.Time
	Files  []string
	// CanInstall is set if the server is best installed on this machine.
	CanInstall bool
}

// Recover writes croft.yaml, the files that it names and the secrets file into the project's folder, from a server's
// backups at a restic location. It needs only the operator's key, and changes nothing at the location.
func (p Project) Recover(ctx context.Context, location, at string) (recovered Recovered, err error) {
	if err := p.checkNewFolder(); err != nil {
		return recovered, err
	}
	wanted, err := Moment{At: at}.wanted(time.Local)
	if err != nil {
		return recovered, err
	}
	restic, err := p.obtain(ctx, "restic")
	if err != nil {
		return recovered, err
	}
	files, stored, isEndorsed, err := p.fetchConfiguration(ctx, local.RepositoryAt(location, restic), wanted.At)
	if err != nil {
		return recovered, err
	}
	recovered.Stored = stored.Local()
	recovered.CanInstall = service.HasSystemd() && os.Getenv("CROFT_STATE") == ""
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if _, err := os.Lstat(filepath.Join(p.Dir, name)); err == nil {
			return fmt.Errorf("nothing was written: %s exists already; recover into an empty folder, with -C DIR", name)
		}
		recovered.Files = append(recovered.Files, name)
		return nil
	})
	if err != nil {
		return recovered, err
	}
	if !isEndorsed {
		p.Frontend.Warn("your key opens these backups, but has never served their platform. That is so if another " +
			"operator always did, and also if someone has replaced the whole repository with their own")
		if err := p.Frontend.Confirm("write files that you have to read before you serve them"); err != nil {
			return recovered, err
		}
	}
	return recovered, p.asOperator(func() error { return os.CopyFS(p.Dir, files) })
}

// fetchConfiguration tries each password that is stored, since anyone who can write to the storage can add one.
func (p Project) fetchConfiguration(
	ctx context.Context, repository local.Repository, at time.Time,
) (files fs.FS, stored time.Time, isEndorsed bool, err error) {
	passwords, err := backup.OpenRecovery(repository.Recovery().Run).Passwords(ctx)
	failure := errors.New("no server has backed up to that location; give backup.repository as it was in " +
		"croft.yaml, or s3:ENDPOINT/BUCKET/FOLDER")
	if errors.Is(err, backup.ErrNoRepository) {
		return nil, stored, false, failure
	} else if err != nil {
		return nil, stored, false, fmt.Errorf("read the location: %w; "+
			"a storage's login goes in restic's variables, such as AWS_ACCESS_KEY_ID", err)
	}
	for encrypted, err := range passwords {
		var key recoveryKey
		var ownMarks []string
		if err == nil {
			// The folder of an installed server's backups needs sudo.
			err = p.asOperator(func() (err error) {
				key, err = openRecoveryKey(encrypted)
				ownMarks = sopsfile.Endorse(key.Password)
				return err
			})
		}
		if err != nil {
			failure = fmt.Errorf("open the backups' password: %w", err)
			continue
		}
		files, stored, err = backup.Storage(repository.WithPassword(key.Password).Run).Configuration(ctx, at)
		if errors.Is(err, backup.ErrUnreadable) {
			failure = errors.New("the password that is stored for the operators does not open the repository; " +
				"someone may have replaced it")
			continue
		}
		isOwn := func(mark string) bool { return slices.Contains(key.Endorsements, mark) }
		return files, stored, slices.ContainsFunc(ownMarks, isOwn), err
	}
	return nil, stored, false, failure
}

func openRecoveryKey(encrypted []byte) (key recoveryKey, err error) {
	plain, err := sopsfile.DecryptAsOperator(encrypted)
	if err == nil && (json.Unmarshal(plain, &key) != nil || key.Password == "") {
		err = errors.New("it is damaged")
	}
	return key, err
}

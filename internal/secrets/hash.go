package secrets

import (
	"crypto/sha256"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/plan"
)

const (
	// hashKind starts the name of a user's hashed password.
	hashKind = "bcrypt"
	// checksumKind starts the name of an entry that says which password a hash was made from. Asking bcrypt takes as
	// long as hashing again. The entry never leaves the store, which has the password itself.
	checksumKind = "bcrypt-checksum"

	// fewHashes are made too soon for progress to be worth a line, and hashesPerLine in a few seconds.
	fewHashes     = 20
	hashesPerLine = 50
)

// IsHash reports whether a name is that of a user's hashed password.
func IsHash(name string) bool { return strings.HasPrefix(name, hashKind+"/") }

func checksumName(hash plan.Secret) string { return checksumKind + "/" + userOf(hash.From) }

func (v Values) checksum(hash plan.Secret) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(v[hash.Name]+"\x00"+v[hash.From])))
}

// fillHashes gives each password a hash that fits it. That includes one that was edited with sops, and not through Set.
func (v Values) fillHashes(secrets []plan.Secret, progress io.Writer) error {
	var doubtful []plan.Secret
	for _, secret := range secrets {
		if secret.Recipe != plan.Bcrypt || v[checksumName(secret)] == v.checksum(secret) {
			continue
		}
		if err := validate(plan.Secret{Recipe: plan.Password}, v[secret.From]); err != nil {
			return fmt.Errorf("the secret %s: %w; set it again with: croft secrets set %[1]s", secret.From, err)
		}
		doubtful = append(doubtful, secret)
	}

	hashes, count := make([]string, len(doubtful)), countHashes(progress, len(doubtful))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, secret := range doubtful {
		group.Go(func() (err error) {
			if hashes[i], err = fittingHash(v[secret.From], v[secret.Name]); err != nil {
				return fmt.Errorf("hash %s: %w", secret.From, err)
			}
			count()
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, secret := range doubtful {
		v[secret.Name] = hashes[i]
		v[checksumName(secret)] = v.checksum(secret)
	}
	return nil
}

// fittingHash returns the present hash if that is the password's, and otherwise a new one.
func fittingHash(password, present string) (string, error) {
	if bcrypt.CompareHashAndPassword([]byte(present), []byte(password)) == nil {
		return present, nil
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	return string(hash), err
}

// countHashes announces the work if there is much, and returns a function to call, from any goroutine, for each hash.
func countHashes(progress io.Writer, total int) func() {
	if total <= fewHashes {
		return func() {}
	}
	fmt.Fprintf(progress, "Hashing %d passwords\n", total)
	var mu sync.Mutex
	done := 0
	return func() {
		mu.Lock()
		defer mu.Unlock()
		done++
		if done%hashesPerLine == 0 || done == total {
			fmt.Fprintf(progress, "Hashed %d of %d passwords\n", done, total)
		}
	}
}

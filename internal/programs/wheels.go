package programs

import (
	"context"
	"os"
	"path/filepath"
)

var pip = tool{
	name:        "pip",
	registry:    "PyPI",
	mirror:      "PIP_INDEX_URL",
	mismatch:    []string{"DO NOT MATCH THE HASHES"},
	unreachable: []string{"Retrying (", "Max retries exceeded", "Read timed out"},
}

// installWheels adds the wheels in a requirements file to the Python in the job's entry.
func installWheels(ctx context.Context, j *job, requirements string) error {
	if err := os.WriteFile(filepath.Join(j.scratch(), "requirements.txt"), []byte(requirements), 0o600); err != nil {
		return err
	}
	python := func(env []string, args ...string) error {
		args = append([]string{filepath.Join(j.bin(), "python"), "-I", "-m"}, args...)
		env = append(env, "TMPDIR="+j.scratch())
		_, err := pip.run(ctx, invocation{args: args, env: env, lock: j.lock, dir: j.scratch()})
		return err
	}
	exactly := []string{
		"--requirement=requirements.txt", "--require-hashes", "--no-deps", "--only-binary=:all:",
		"--no-cache-dir", "--no-input", "--disable-pip-version-check",
	}

	// The user's settings apply to the download, for their mirror, but not to the install, which they could redirect.
	download := append([]string{"pip", "download", "--dest=wheels", "--retries=1", "--timeout=10"}, exactly...)
	if err := python([]string{"PIP_REQUIRE_VIRTUALENV=false"}, download...); err != nil {
		return err
	}
	j.report(Building, nil)
	install := append([]string{"pip", "--isolated", "install", "--no-index", "--find-links=wheels"}, exactly...)
	if err := python([]string{"PIP_CONFIG_FILE=" + os.DevNull}, install...); err != nil {
		return err
	}
	// The program may not be able to write to the cache, and would then compile its imports at every start.
	return python(nil, "compileall", "-q", filepath.Join(j.dir, "lib"))
}

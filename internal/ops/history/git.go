package history

import (
	"bufio"
	"io"
	"iter"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/textfile"
)

// maxObjectSize is that of the largest file that croft reads.
const maxObjectSize = 32 * textfile.MiB

// command keeps a partial clone from fetching what it lacks, and git from writing to the index.
func (h History) command(arguments ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-C", h.dir, "--literal-pathspecs"}, arguments...)...)
	cmd.Env = append(os.Environ(), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_OPTIONAL_LOCKS=0")
	return cmd
}

// git returns a command's output, without its last line break.
func (h History) git(arguments ...string) (string, error) {
	out, err := h.command(arguments...).Output()
	return strings.TrimSuffix(string(out), "\n"), err
}

// An object is a file's content, with LF line endings. It is zero if git has none.
type object struct {
	id, text string
}

// text returns the content of one object.
func (h History) text(name string) string {
	for _, found := range h.objects([]string{name}) {
		return found.text
	}
	return ""
}

// objects yields the named objects in order, from one process. It ends early if git does.
func (h History) objects(names []string) iter.Seq2[int, object] {
	return func(yield func(int, object) bool) {
		if !h.Readable {
			return
		}
		cmd := h.command("cat-file", "--batch")
		cmd.Stdin = strings.NewReader(strings.Join(names, "\n") + "\n")
		pipe, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			return
		}
		defer func() {
			_ = pipe.Close() // which ends git, if it has more to say
			_ = cmd.Wait()
		}()
		answers := bufio.NewReader(pipe)
		for i := range names {
			found, err := readObject(answers)
			if err != nil || !yield(i, found) {
				return
			}
		}
	}
}

// readObject reads one answer of git cat-file: "ID TYPE SIZE" and the content, or "NAME missing".
func readObject(answers *bufio.Reader) (object, error) {
	header, err := answers.ReadString('\n')
	fields := strings.Fields(header)
	if err != nil || len(fields) != 3 || fields[2] == "missing" {
		return object{}, err
	}
	size, err := strconv.Atoi(fields[2])
	if err != nil {
		return object{}, err
	}
	if fields[1] != "blob" || size > maxObjectSize {
		_, err := answers.Discard(size + 1)
		return object{}, err
	}
	content := make([]byte, size+1)
	if _, err := io.ReadFull(answers, content); err != nil {
		return object{}, err
	}
	text, _ := textfile.ToUTF8(string(content[:size]))
	return object{fields[0], textfile.WithLF(text)}, nil
}

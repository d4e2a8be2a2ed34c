package infisical

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/prose"
)

// ErrCredentials is in the error of a sign-in that Infisical turned down.
var ErrCredentials = errors.New("by default, three wrong tries lock an identity out for five minutes")

var errNotInfisical = errors.New("the answer is not from Infisical's API; " +
	"secrets.address in croft.yaml should be the server's origin, such as https://eu.infisical.com")

// maxMessage is how many characters of the server's words an error repeats.
const maxMessage = 300

// A refusal is an answer other than 200.
type refusal struct {
	status int
	// kind is Infisical's name for the error.
	kind string
	// detail is safe to print.
	detail string
	// exists is set for a folder or key that is already there, which is a 400 like any other.
	exists bool
	wait   time.Duration
}

// newRefusal reads an answer. Nothing in private gets into the error, whatever the server or a proxy echoes.
func newRefusal(response *http.Response, content []byte, private []string) *refusal {
	var body struct {
		RequestID string  `json:"reqId"`
		Kind      string  `json:"error"`
		Message   message `json:"message"`
	}
	_ = json.Unmarshal(content, &body) // a proxy's page leaves only the status
	r := &refusal{
		status: response.StatusCode,
		kind:   body.Kind,
		detail: string(body.Message),
		wait:   retryAfter(response.Header),
	}
	r.exists = r.status == http.StatusBadRequest && strings.Contains(r.detail, "already exist")
	if body.RequestID != "" {
		r.detail += " (request " + body.RequestID + ")"
	}
	if target, err := response.Location(); err == nil && r.status/100 == 3 {
		r.detail = "croft does not follow it to " + target.Scheme + "://" + target.Host + "; if that is Infisical, " +
			"make it secrets.address in croft.yaml"
	}
	// Blanking only the value would give a short one away by its gaps.
	if slices.ContainsFunc(private, func(value string) bool {
		value = strings.TrimSpace(value)
		return value != "" && strings.Contains(r.detail, value)
	}) {
		r.detail = "its message is withheld, since it may quote a secret"
	}
	r.detail = fmt.Sprintf("%.*s", maxMessage, strings.TrimSpace(prose.OneLine(r.detail)))
	return r
}

func (r *refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("Infisical answered %d %s", r.status, http.StatusText(r.status)))
	if r.detail != "" {
		text += ": " + r.detail
	}
	return text
}

// isAboutToken reports whether signing in again may help. A token that has expired gets a 403, and one that is revoked
// or used up a 401.
func (r *refusal) isAboutToken() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden && r.kind == "TokenError"
}

// statusOf returns the status of a refusal, and 0 for anything else.
func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

func alreadyExists(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.exists
}

// A message is text or, when validation failed, a list of issues.
type message string

func (m *message) UnmarshalJSON(data []byte) error {
	var issues []struct {
		Path    []any  `json:"path"`
		Message string `json:"message"`
	}
	if json.Unmarshal(data, &issues) != nil {
		return json.Unmarshal(data, (*string)(m))
	}
	var parts []string
	for _, issue := range issues {
		var place []string
		for _, step := range issue.Path {
			place = append(place, fmt.Sprint(step))
		}
		parts = append(parts, strings.TrimPrefix(strings.Join(place, ".")+": "+issue.Message, ": "))
	}
	*m = message(strings.Join(parts, "; "))
	return nil
}

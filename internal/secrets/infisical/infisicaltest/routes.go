package infisicaltest

import (
	"cmp"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const mask = "<hidden-by-infisical>"

var (
	folderName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	reference  = regexp.MustCompile(`\$\{[A-Za-z0-9_.-]+\}`)
)

// trim applies JavaScript's trim, which knows other spaces than Go's, and keeps one final newline.
func trim(value string) string {
	trimmed := strings.TrimFunc(value, func(r rune) bool {
		return unicode.Is(unicode.Zs, r) || strings.ContainsRune("\t\n\v\f\r\u2028\u2029\ufeff", r)
	})
	if strings.HasSuffix(value, "\n") {
		trimmed += "\n"
	}
	return trimmed
}

func (s *Server) project(r *http.Request) any {
	if slug := r.PathValue("slug"); slug != Project {
		return fail(http.StatusNotFound, "NotFound", "Project with slug '%s' not found", slug)
	}
	return object{
		"id":           projectID,
		"slug":         Project,
		"environments": []object{{"name": "Development", "slug": "dev"}, {"name": "Production", "slug": Environment}},
	}
}

type scope struct {
	ProjectID   string `json:"projectId"`
	Environment string `json:"environment"`
}

// find checks that a folder exists. A wrong environment looks the same as a missing folder.
func (s *Server) find(in scope, folder string) *failure {
	if in.ProjectID != projectID {
		return fail(http.StatusNotFound, "NotFound", "Project with ID '%s' not found", in.ProjectID)
	}
	if in.Environment != Environment || !s.folders[folder] {
		return fail(http.StatusNotFound, "SecretPathNotFound",
			"Folder with path '%s' in environment '%s' was not found.", folder, in.Environment)
	}
	return nil
}

func (s *Server) makeFolders(folder string) {
	for ; !s.folders[folder]; folder = path.Dir(folder) {
		s.folders[folder] = true
	}
}

func (s *Server) createFolder(r *http.Request) any {
	var body struct {
		scope
		Parent string `json:"path"`
		Name   string `json:"name"`
	}
	if f := decode(r, &body); f != nil {
		return f
	}
	folder := path.Join("/", body.Parent, body.Name)
	switch f := s.find(body.scope, "/"); {
	case !folderName.MatchString(body.Name):
		return invalid(
			"Invalid folder name. Only alphanumeric characters, dashes, and underscores are allowed.", "name",
		)
	case f != nil:
		return f
	case !s.may(CreateFolder, path.Dir(folder)):
		return forbidden(CreateFolder)
	case s.folders[folder]:
		return fail(http.StatusBadRequest, "BadRequest",
			"Folder with name '%s' already exists in path '%s'", body.Name, body.Parent)
	}
	s.makeFolders(folder)
	return object{"folder": object{"name": body.Name, "path": folder}}
}

func (s *Server) list(r *http.Request) any {
	query := r.URL.Query()
	top := cmp.Or(query.Get("secretPath"), "/")
	recursive := query.Get("recursive") == "true"
	view := query.Get("viewSecretValue") != "false"
	expand := query.Get("expandSecretReferences") != "false"
	if f := s.find(scope{query.Get("projectId"), query.Get("environment")}, top); f != nil {
		return f
	}
	secrets := []object{}
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		folder := path.Dir(key)
		below := recursive && strings.HasPrefix(key, strings.TrimSuffix(top, "/")+"/")
		switch unreadable := view && !s.may(ReadValue, folder); {
		case folder != top && (!below || unreadable), !s.may(Describe, folder):
			continue
		case unreadable && !s.masks:
			return forbidden(ReadValue)
		}
		secret := s.show(key, view)
		if expand {
			value := secret["secretValue"].(string)
			secret["secretValue"] = reference.ReplaceAllStringFunc(value, func(name string) string {
				return s.values[path.Join(folder, strings.Trim(name, "${}"))]
			})
		}
		secrets = append(secrets, secret)
	}
	return object{"secrets": secrets, "imports": []object{}}
}

func (s *Server) show(key string, view bool) object {
	value, hidden := s.values[key], !view || !s.may(ReadValue, path.Dir(key))
	if hidden {
		value = mask
	}
	return object{
		"secretKey":         path.Base(key),
		"secretPath":        path.Dir(key),
		"secretValue":       value,
		"secretValueHidden": hidden,
		"type":              "shared",
	}
}

// write creates or updates a batch in one transaction.
func (s *Server) write(r *http.Request) any {
	var body struct {
		scope
		Folder  string `json:"secretPath"`
		Secrets []struct {
			Key   string `json:"secretKey"`
			Value string `json:"secretValue"`
		} `json:"secrets"`
	}
	if f := decode(r, &body); f != nil {
		return f
	}
	if len(body.Secrets) == 0 {
		return invalid("Array must contain at least 1 element(s)", "secrets")
	}
	folder, changes := cmp.Or(body.Folder, "/"), map[string]string{}
	for i, secret := range body.Secrets {
		if strings.ContainsAny(secret.Key, ":/") {
			return invalid("Secret name cannot contain colon or forward slash.", "secrets", i, "secretKey")
		}
		changes[path.Join(folder, secret.Key)] = trim(secret.Value)
	}
	if f := s.find(body.scope, folder); f != nil {
		return f
	}
	action, keys := Edit, slices.Sorted(maps.Keys(changes))
	if r.Method == http.MethodPost {
		action = Create
	}
	for _, key := range keys {
		switch _, exists := s.values[key]; {
		case exists && action == Create:
			return fail(http.StatusBadRequest, "BadRequest",
				"Secret already exists: '%s' in path '%s' of environment '%s'", path.Base(key), folder, Environment)
		case !exists && action == Edit:
			return fail(http.StatusNotFound, "NotFound", "Secret does not exist: %s in path %s", path.Base(key), folder)
		}
	}
	if !s.may(action, folder) {
		return forbidden(action)
	}
	if s.guarded[folder] {
		maps.Copy(s.pending, changes)
		return object{"approval": object{"id": "approval-id", "status": "open", "hasMerged": false}}
	}
	var secrets []object
	for _, key := range keys {
		if !s.rotated[key] {
			s.values[key] = changes[key]
		}
		secrets = append(secrets, s.show(key, true))
	}
	return object{"secrets": secrets}
}

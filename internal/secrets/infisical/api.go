package infisical

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/prose"
)

// A record is a key and its value, as the API spells them.
type record struct {
	Key    string `json:"secretKey"`
	Value  string `json:"secretValue"`
	Folder string `json:"secretPath,omitempty"`
	Hidden bool   `json:"secretValueHidden,omitempty"`
}

type scope struct {
	ProjectID   string `json:"projectId"`
	Environment string `json:"environment"`
}

func (c *Client) scope() scope { return scope{c.projectID, c.options.Environment} }

// findProject checks the environment too, since a listing answers for a wrong one as it does for a missing folder.
func (c *Client) findProject(ctx context.Context) error {
	var project struct {
		ID           string `json:"id"`
		Environments []struct {
			Slug string `json:"slug"`
		} `json:"environments"`
	}
	address := "/api/v1/projects/slug/" + url.PathEscape(c.options.Project)
	err := c.call(ctx, request{method: http.MethodGet, path: address, answer: &project})
	switch status := statusOf(err); {
	case status == http.StatusNotFound || status == http.StatusUnprocessableEntity:
		return fmt.Errorf("find the project %s: %w; "+
			"secrets.project in croft.yaml is the slug in the project's settings",
			c.options.Project, err)
	case err != nil:
		return explain("find the project "+c.options.Project, err, "to be a member of it")
	}
	var slugs []string
	for _, environment := range project.Environments {
		slugs = append(slugs, prose.OneLine(environment.Slug))
	}
	if !slices.Contains(slugs, c.options.Environment) {
		return fmt.Errorf("the project %s has no environment %q; secrets.environment in croft.yaml is one of: %s",
			c.options.Project, c.options.Environment, strings.Join(slugs, ", "))
	}
	c.projectID = project.ID
	return nil
}

// read returns what a folder itself holds, exactly as it is stored. A missing folder holds nothing.
func (c *Client) read(ctx context.Context, folder string) (map[string]string, error) {
	const needs = "Describe Secret and Read Value there"
	records, err := c.list(ctx, folder, false)
	if err != nil {
		return nil, explain("read "+folder, err, needs)
	}
	values := map[string]string{}
	for _, r := range records {
		if r.Hidden {
			return nil, fmt.Errorf("read %s: Infisical hides the value of %s; the identity needs %s",
				folder, prose.OneLine(r.Key), needs)
		}
		values[r.Key] = r.Value
	}
	return values, nil
}

// list returns one folder's records or, with index, every key from there down without its value. Values are not read
// that way because a recursive listing silently drops those that the identity may not read.
func (c *Client) list(ctx context.Context, folder string, index bool) ([]record, error) {
	query := url.Values{
		"projectId": {c.projectID}, "environment": {c.options.Environment}, "secretPath": {folder},
		"recursive": {strconv.FormatBool(index)}, "viewSecretValue": {strconv.FormatBool(!index)},
		"expandSecretReferences": {"false"}, "includeImports": {"false"},
	}
	var answer struct {
		Secrets []record `json:"secrets"`
	}
	err := c.call(ctx, request{method: http.MethodGet, path: "/api/v4/secrets?" + query.Encode(), answer: &answer})
	if statusOf(err) == http.StatusNotFound {
		return nil, nil
	}
	return answer.Secrets, err
}

// makeFolder makes a folder and its parents, unless it is there.
func (c *Client) makeFolder(ctx context.Context, folder string) error {
	err := c.call(ctx, request{method: http.MethodPost, path: "/api/v2/folders", answer: new(struct{}), body: struct {
		scope
		Parent string `json:"path"`
		Name   string `json:"name"`
	}{c.scope(), path.Dir(folder), path.Base(folder)}})
	if err != nil && !alreadyExists(err) {
		return explain("make the folder "+folder, err, "Create on secret folders in "+path.Dir(folder))
	}
	return nil
}

// create adds keys to a folder: all of them or, if one is there already, none.
func (c *Client) create(ctx context.Context, folder string, records ...record) (held bool, err error) {
	switch held, err = c.write(ctx, http.MethodPost, folder, records); {
	case alreadyExists(err):
		return false, fmt.Errorf("add to %s: %w; either a key was added just now, "+
			"or the identity needs Describe Secret there",
			folder, err)
	case err != nil:
		return false, explain("add to "+folder, err, "Create on secrets there")
	}
	return held, nil
}

// update changes the value of a key that is there.
func (c *Client) update(ctx context.Context, folder string, r record) (held bool, err error) {
	if held, err = c.write(ctx, http.MethodPatch, folder, []record{r}); err != nil {
		return false, explain("change "+path.Join(folder, r.Key), err, "Modify on secrets there")
	}
	return held, nil
}

// write reports whether an approval policy held the change back. The API can change several folders in one
// transaction, but then it consults the policy of only one, so a request keeps to one folder.
func (c *Client) write(ctx context.Context, method, folder string, records []record) (held bool, err error) {
	var answer struct {
		Secrets  []record  `json:"secrets"`
		Approval *struct{} `json:"approval"`
	}
	r := request{method: method, path: "/api/v4/secrets/batch", answer: &answer, body: struct {
		scope
		Folder  string   `json:"secretPath"`
		Secrets []record `json:"secrets"`
	}{c.scope(), folder, records}}
	for _, sent := range records {
		r.private = append(r.private, sent.Value)
	}
	if err := c.call(ctx, r); err != nil || answer.Approval != nil {
		return err == nil, err
	}
	for _, sent := range records {
		// A write to a key that Infisical rotates succeeds and changes nothing.
		cameBack := func(stored record) bool { return stored.Key == sent.Key && stored.Value == sent.Value }
		if !slices.ContainsFunc(answer.Secrets, cameBack) {
			return false, fmt.Errorf("the value of %s did not come back as it was sent; "+
				"either Infisical rotates that key, or the identity needs Read Value there",
				sent.Key)
		}
	}
	return false, nil
}

// explain says what was being done and, if it was forbidden, what the identity needs.
func explain(action string, err error, needs string) error {
	if statusOf(err) == http.StatusForbidden {
		return fmt.Errorf("%s: %w; the identity needs %s", action, err, needs)
	}
	return fmt.Errorf("%s: %w", action, err)
}

package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/plan"
)

const (
	operatorAPI = "/apis/postgresql.cnpg.io/v1"
	// listTimeout bounds the wait for a database server that has stopped answering.
	listTimeout = 10 * time.Second
)

// A databaseObject asks the operator for a database. It has the name of the database's component.
type databaseObject struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   struct{ Name string }
	Status struct{ Applied bool }
}

// droppedDatabases names the components whose database has been made and is missing. The operator acts only when an
// object changes, so it neither notices that nor makes the database again.
func (c *Client) droppedDatabases(ctx context.Context, server *plan.Component) (components []string, err error) {
	objects, err := kubeapi.List[databaseObject](ctx, c.api, operatorAPI+"/namespaces/"+server.Namespace+"/databases")
	if len(objects) == 0 {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	listing, err := c.inServer(ctx, server, "", holdings.ListCommand())
	if err != nil {
		return nil, nil // the server's own state says what is wrong with it
	}
	for _, object := range objects {
		if object.Status.Applied && !slices.Contains(strings.Split(listing, "\n"), object.Spec.Name) {
			components = append(components, object.Name)
		}
	}
	return components, nil
}

// remakeDatabase deletes the objects that ask for a component's role and database. Flux makes them again, and the
// operator then acts on them. Both have the policy retain, so nothing in the server is deleted.
func (c *Client) remakeDatabase(ctx context.Context, server *plan.Component, component string) error {
	for _, kind := range []string{"databases", "databaseroles"} {
		path := operatorAPI + "/namespaces/" + server.Namespace + "/" + kind + "/" + component
		if err := c.api.Send(ctx, http.MethodDelete, path, nil, nil); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("have the database of %s made again: %w", component, err)
		}
	}
	return nil
}

// inServer runs a command in the database server's pod, and returns what it prints.
func (c *Client) inServer(ctx context.Context, server *plan.Component, input string, command []string) (string, error) {
	pods, err := kubeapi.List[corev1.Pod](ctx, c.api, kubeapi.Pods(server.Namespace)+"?labelSelector="+primaryLabel)
	if err != nil {
		return "", err
	}
	if len(pods) == 0 {
		return "", errors.New(server.Name + " is not running; croft status says why")
	}
	var output strings.Builder
	err = c.api.Exec(ctx, &pods[0], strings.NewReader(input), &output, command)
	return output.String(), err
}

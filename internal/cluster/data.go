package cluster

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

const (
	// knownClaimsName is the ConfigMap, in Flux's namespace, with the uids of the claims in which each database and
	// volume was last seen. Flux and the operators make a lost claim again by themselves, and only its uid tells.
	knownClaimsName = "croft-data"
	configMapsPath  = "/api/v1" + inFlux + "/configmaps"
	// serverLabel is on each claim that the database operator makes.
	serverLabel = "cnpg.io/cluster"
)

// Data says what has become of the databases and volumes that the cluster is known to have had.
type Data struct {
	holdings.Inventory
	// ReplacedAt has the time at which each lost part's replacement was made, if there is one.
	ReplacedAt map[holdings.Part]time.Time
	// Warnings names the metrics and logs that were lost. Each is named once.
	Warnings []string

	// current has the uids of each part's present claims, and unseen those of the parts that are new or intact.
	current, unseen map[string]*string
	// dropped names the components whose database the operator has made, and the server no longer has.
	dropped []string
}

// partKey is a part's key in the ConfigMap. It has a volume's node, since an accepted move makes a new claim too.
func partKey(c *plan.Component, volume string) string {
	if volume == "" {
		return c.Name + ".database"
	}
	return c.Name + ".volume." + volume + "." + c.Node
}

// Data compares the claims with those that were seen before, and remembers any that is new.
func (c *Client) Data(ctx context.Context, p Platform) (Data, error) {
	data, err := c.readData(ctx, p)
	if err != nil {
		return Data{}, err
	}
	if err := c.rememberClaims(ctx, data.unseen); err != nil && !apierrors.IsForbidden(err) {
		return Data{}, err
	}
	return data, nil
}

func (c *Client) readData(ctx context.Context, p Platform) (Data, error) {
	known, err := c.knownClaims(ctx)
	if err != nil {
		return Data{}, err
	}
	claims, err := kubeapi.List[corev1.PersistentVolumeClaim](ctx, c.api, "/api/v1/persistentvolumeclaims")
	if err != nil {
		return Data{}, err
	}
	data := compareClaims(p.Plan, known, claims)
	if data.dropped, err = c.droppedDatabases(ctx, p.Plan.Performer(plan.DatabaseServer)); err != nil {
		return Data{}, err
	}
	for i, part := range data.Parts {
		if part.IsDatabase() && part.Lost == "" && slices.Contains(data.dropped, part.Component) {
			data.Parts[i].Lost = "is gone"
		}
	}
	return data, nil
}

func (c *Client) knownClaims(ctx context.Context) (map[string]string, error) {
	known, err := kubeapi.Get[corev1.ConfigMap](ctx, c.api, configMapsPath+"/"+knownClaimsName)
	if known == nil {
		return nil, err
	}
	return known.Data, err
}

func compareClaims(p *plan.Plan, known map[string]string, claims []corev1.PersistentVolumeClaim) Data {
	server := p.Performer(plan.DatabaseServer)
	hasBackups := p.Running(plan.BackupOperator) != nil
	data := Data{
		Inventory:  holdings.Inventory{Server: server.Name},
		ReplacedAt: map[holdings.Part]time.Time{},
		current:    map[string]*string{},
		unseen:     map[string]*string{},
	}
	data.HasIntactFolders = slices.ContainsFunc(p.BackedUp(), (*plan.Component).IsFolderOwner)
	chosen := func(keep func(corev1.PersistentVolumeClaim) bool) []corev1.PersistentVolumeClaim {
		isOther := func(claim corev1.PersistentVolumeClaim) bool { return !keep(claim) }
		return slices.DeleteFunc(slices.Clone(claims), isOther)
	}
	serverClaims := chosen(func(claim corev1.PersistentVolumeClaim) bool {
		return claim.Namespace == server.Namespace && claim.Labels[serverLabel] == server.Name
	})
	for _, c := range p.Components() {
		if c.Database != nil {
			key := partKey(c, "")
			data.add(holdings.Part{Component: c.Name, BackedUp: hasBackups}, key, known[key], serverClaims, false)
		}
		for _, volume := range c.Volumes {
			if volume.Size == "" || c == server {
				continue
			}
			own := chosen(func(claim corev1.PersistentVolumeClaim) bool {
				return claim.Namespace == c.Namespace && claim.Name == kube.ClaimName(c, volume)
			})
			part := holdings.Part{Component: c.Name, Volume: volume.Name, BackedUp: hasBackups && volume.Backup}
			if hasBackups {
				part.Dump = holdings.DumpOf(c, volume)
			}
			key := partKey(c, volume.Name)
			data.add(part, key, known[key], own, holdings.IsExpendable(c, volume))
		}
	}
	return data
}

// add judges one part by the uids that it was known to have. A database is intact while any of the server's is left.
func (d *Data) add(part holdings.Part, key, known string, claims []corev1.PersistentVolumeClaim, expendable bool) {
	var uids []string
	var made time.Time
	for _, claim := range claims {
		switch claim.Status.Phase {
		case corev1.ClaimLost:
			part.Lost = fmt.Sprintf("is gone, and its claim %s/%s is Lost and has to be deleted first, "+
				"as in docs/recovery.md in croft's manual", claim.Namespace, claim.Name)
		case corev1.ClaimBound:
			uids, made = append(uids, string(claim.UID)), claim.CreationTimestamp.Time
		default:
		}
	}
	d.current[key] = nil
	if len(uids) > 0 {
		d.current[key] = new(strings.Join(slices.Sorted(slices.Values(uids)), " "))
	}
	wasKnown := func(uid string) bool { return slices.Contains(strings.Fields(known), uid) }
	isReplaced := known != "" && !slices.ContainsFunc(uids, wasKnown)
	switch {
	case len(uids) == 0 && part.Lost == "" && known == "":
		return // it has yet to be made
	case len(uids) == 0 && part.Lost == "":
		part.Lost = "is gone, and has no new claim yet"
	case len(uids) == 0:
	case isReplaced && !expendable:
		part.Lost = "was made again, empty, at " + made.UTC().Format(time.RFC3339)
		d.ReplacedAt[part] = made
	default:
		if isReplaced {
			d.Warnings = append(d.Warnings, part.String()+" was lost, and has started empty; no backup covers it")
		}
		part.Lost = ""
		if *d.current[key] != known {
			d.unseen[key] = d.current[key]
		}
	}
	if !expendable {
		d.Parts = append(d.Parts, part)
	}
}

// AcceptData takes the present claims of some parts for theirs, once they are restored or are to stay empty. It has
// the operator make any database again that is still missing.
func (c *Client) AcceptData(ctx context.Context, p Platform, parts []holdings.Part) error {
	data, err := c.readData(ctx, p)
	if err != nil {
		return err
	}
	changes := maps.Clone(data.unseen)
	for _, part := range parts {
		if component := p.Plan.Component(part.Component); component != nil {
			key := partKey(component, part.Volume)
			changes[key] = data.current[key]
		}
		if part.IsDatabase() && slices.Contains(data.dropped, part.Component) {
			if err := c.remakeDatabase(ctx, p.Plan.Performer(plan.DatabaseServer), part.Component); err != nil {
				return err
			}
		}
	}
	return c.rememberClaims(ctx, changes)
}

// rememberClaims changes only the given keys, and removes those that are nil.
func (c *Client) rememberClaims(ctx context.Context, changes map[string]*string) error {
	if len(changes) == 0 {
		return nil
	}
	empty := corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: knownClaimsName}}
	err := c.api.Send(ctx, http.MethodPost, configMapsPath, empty, nil)
	if err == nil || apierrors.IsAlreadyExists(err) {
		patch := struct {
			Data map[string]*string `json:"data"`
		}{changes}
		err = c.api.Send(ctx, http.MethodPatch, configMapsPath+"/"+knownClaimsName, patch, nil)
	}
	if err != nil {
		return fmt.Errorf("record the cluster's claims: %w", err)
	}
	return nil
}

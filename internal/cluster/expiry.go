package cluster

import (
	"bufio"
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/kube"
)

const (
	// expiryNotice is how long before its end a certificate is warned of. A node's timer renews at 80 days, and so
	// by then a new copy of the kubeconfig has a new certificate.
	expiryNotice = 60 * 24 * time.Hour
	// shortLife is the most that a certificate lasts which is meant to be replaced daily. It is not k3s's.
	shortLife = 48 * time.Hour

	metricsTimeout = 5 * time.Second
)

// Expiries has a sentence, with the command to run, for each of k3s's certificates that is near its end or past it.
type Expiries struct {
	Soon, Past []string
}

// Expiries examines the certificates of the server, of each agent, and of the kubeconfig.
func (c *Client) Expiries(ctx context.Context) (Expiries, error) {
	nodes, err := kubeapi.List[corev1.Node](ctx, c.api, "/api/v1/nodes")
	if err != nil {
		return Expiries{}, err
	}
	var found Expiries
	report := func(subject string, end time.Time, remedy string) {
		date := end.UTC().Format(time.DateOnly)
		switch left := time.Until(end); {
		case end.IsZero() || left > expiryNotice:
		case left > 0:
			found.Soon = append(found.Soon, fmt.Sprintf("%s expires on %s; %s", subject, date, remedy))
		default:
			found.Past = append(found.Past, fmt.Sprintf("%s expired on %s; %s", subject, date, remedy))
		}
	}
	ends := make([]time.Time, len(nodes))
	var group sync.WaitGroup
	for i := range nodes {
		group.Go(func() { ends[i] = c.firstExpiry(ctx, &nodes[i]) })
	}
	group.Wait()

	const renew = "renew it, while pods keep running, with: "
	serverEnd := endOf(c.api.ServerCertificate())
	for i, node := range nodes {
		if _, isServer := node.Labels["node-role.kubernetes.io/control-plane"]; isServer {
			serverEnd = earlier(serverEnd, ends[i])
			continue
		}
		report("a certificate of k3s on "+node.Name, ends[i],
			renew+"ssh -t "+cmp.Or(internalAddress(&node), node.Name)+" sudo systemctl restart k3s-agent")
	}
	report("a certificate of the k3s server", serverEnd, renew+c.api.RestartCommand())

	copyAgain := "copy it again with: "
	if !serverEnd.IsZero() && time.Until(serverEnd) <= expiryNotice {
		copyAgain = "after that restart, " + copyAgain
	}
	report("your kubeconfig's certificate", endOf(c.api.ClientCertificate()), copyAgain+c.api.CopyCommand())
	return found, nil
}

// endOf returns when a certificate expires, or the zero time if there is none to warn of.
func endOf(certificate *x509.Certificate) time.Time {
	if certificate == nil || certificate.NotAfter.Sub(certificate.NotBefore) <= shortLife {
		return time.Time{}
	}
	return certificate.NotAfter
}

// earlier passes over a zero time.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// firstExpiry asks a node's k3s when the first of its certificates expires. The API's own does not tell, since k3s
// renews that one without a restart. It returns the zero time for a node that does not say, which status reports
// otherwise if it is down.
func (c *Client) firstExpiry(ctx context.Context, node *corev1.Node) time.Time {
	if !nodeReady(node) {
		return time.Time{}
	}
	ctx, cancel := context.WithTimeout(ctx, metricsTimeout)
	defer cancel()
	metrics, err := c.api.NodeMetrics(ctx, node.Name)
	if err != nil {
		return time.Time{}
	}
	defer metrics.Close()
	return firstExpiryIn(metrics)
}

// firstExpiryIn leaves out the authorities, which no restart renews.
func firstExpiryIn(metrics io.Reader) (first time.Time) {
	for lines := bufio.NewScanner(metrics); lines.Scan(); {
		line := lines.Text()
		if !strings.HasPrefix(line, kube.K3sCertificateMetric+"{") || strings.Contains(line, kube.K3sAuthorityMark) {
			continue
		}
		if seconds, err := strconv.ParseFloat(line[strings.LastIndex(line, " ")+1:], 64); err == nil {
			first = earlier(first, time.Now().Add(time.Duration(seconds)*time.Second))
		}
	}
	return first
}

func internalAddress(node *corev1.Node) string {
	isInternal := func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeInternalIP }
	if i := slices.IndexFunc(node.Status.Addresses, isInternal); i >= 0 {
		return node.Status.Addresses[i].Address
	}
	return ""
}

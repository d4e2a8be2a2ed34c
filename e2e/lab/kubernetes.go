//go:build full

package lab

import (
	"context"
	"errors"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const administrators = "system:masters"

func (l *Lab) startKubernetes(ctx context.Context) error {
	if err := l.startAPIServer(); err != nil {
		return err
	}
	_, err := l.Gate.Run(ctx, "mount", "--mkdir", "--types=tmpfs", "--options=size=1g", "tmpfs", VolumesFolder)
	if err != nil {
		return err
	}
	if err := l.onEachNode(func(n *Node) error { return n.startRuntime(ctx) }); err != nil {
		return err
	}
	if err := l.loadImagesIntoNodes(ctx); err != nil {
		return err
	}
	if err := l.connectToAPI(ctx); err != nil {
		return err
	}
	if err := l.startControllers(); err != nil {
		return err
	}
	return l.onEachNode(func(n *Node) error { return n.join(ctx) })
}

func (l *Lab) apiAddress() string { return l.Core.Mesh + ":6443" }

// server returns the API server's URL for the workstation.
func (l *Lab) server() string {
	if l.isHome {
		return "https://" + tunnelAddress
	}
	return "https://" + l.apiAddress()
}

// credentials returns the path of a new kubeconfig for a user.
func (l *Lab) credentials(server, user string, groups ...string) (string, error) {
	client, err := l.authority.client(user, groups...)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(l.authority.dir, "")
	if err != nil {
		return "", err
	}
	settings := struct{ Server, CA, Client string }{server, l.authority.file(), client}
	return writeConfig(dir, "kubeconfig.yaml", settings)
}

// startAPIServer runs it on the server node, as k3s does, so that it calls webhooks from the same addresses.
func (l *Lab) startAPIServer() error {
	serving, servingErr := l.authority.server("kubernetes.default.svc", "kubernetes.default.svc.cluster.local",
		l.Core.Mesh, apiServiceIP, "127.0.0.1")
	client, clientErr := l.authority.client("system:apiserver", administrators)
	tokens, tokensErr := l.authority.signingKey()
	if err := errors.Join(servingErr, clientErr, tokensErr); err != nil {
		return err
	}
	const etcd = "http://127.0.0.1:2379"
	// Its data is in memory, where a busy disk cannot delay it.
	err := l.Core.daemon("etcd", "--data-dir=/run/etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd)
	if err != nil {
		return err
	}
	return l.Core.daemon("kube-apiserver",
		"--etcd-servers="+etcd,
		"--bind-address="+l.Core.Mesh,
		"--advertise-address="+l.Core.Mesh,
		"--service-cluster-ip-range="+serviceRange,
		"--tls-cert-file="+serving,
		"--tls-private-key-file="+serving,
		"--client-ca-file="+l.authority.file(),
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction",
		"--allow-privileged",
		"--enable-aggregator-routing",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file="+tokens,
		"--service-account-signing-key-file="+tokens,
		"--kubelet-certificate-authority="+l.authority.file(),
		"--kubelet-client-certificate="+client,
		"--kubelet-client-key="+client,
		"--kubelet-preferred-address-types=InternalIP",
	)
}

func (l *Lab) startControllers() error {
	common := []string{"--kubeconfig=" + l.kubeconfig, "--leader-elect=false", "--secure-port=0"}
	return errors.Join(
		l.Core.daemon("kube-scheduler", common...),
		l.Core.daemon("kube-controller-manager", append(common,
			"--root-ca-file="+l.authority.file(),
			"--flex-volume-plugin-dir=/var/lib/kubelet/volumeplugins",
			// A node that is slow to report is on a busy machine, not down.
			"--node-monitor-grace-period=10m",
		)...),
	)
}

func (n *Node) startRuntime(ctx context.Context) error {
	if _, err := writeConfig(n.dir, "cni.conflist", struct{ Pods string }{n.pods()}); err != nil {
		return err
	}
	config, err := writeConfig(n.dir, "containerd.toml", struct{ Plugins, Dir string }{cniPlugins, n.dir})
	if err != nil {
		return err
	}
	// The lab's CA stands for the public ones, which vouch for a registry.
	n.env = append(n.env, "SSL_CERT_FILE="+n.lab.authority.file())
	if err := n.daemon("containerd", "--config="+config); err != nil {
		return err
	}
	return Await(ctx, patience, func(ctx context.Context) error {
		_, err := n.Run(ctx, "ctr", "version")
		return err
	})
}

// join makes the node a member of the cluster, and returns once it can run pods and enforces NetworkPolicy.
func (n *Node) join(ctx context.Context) error {
	l := n.lab
	// The Node is made first, because its range has to be the one that the network was built for.
	err := l.Create(ctx, "/api/v1/nodes", corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name},
		Spec:       corev1.NodeSpec{PodCIDR: n.pods()},
	})
	if err != nil {
		return err
	}
	if err := n.startKubelet(); err != nil {
		return err
	}
	if err := Await(ctx, patience, n.ready); err != nil {
		return err
	}
	// These two learn the node's address from its status. kube-proxy is kept from the machine's conntrack settings.
	err = errors.Join(
		n.daemon("kube-proxy", "--kubeconfig="+l.kubeconfig, "--cluster-cidr="+podRange,
			"--conntrack-max-per-core=0", "--oom-score-adj=0"),
		n.daemon("network-policy", "-kubeconfig="+l.kubeconfig, "-node="+n.Name, "-services="+serviceRange),
	)
	if err != nil {
		return err
	}
	return Await(ctx, patience, func(ctx context.Context) error {
		_, err := n.Run(ctx, "iptables", "--list-rules", "KUBE-NWPLCY-DEFAULT")
		return err
	})
}

func (n *Node) startKubelet() error {
	kubeconfig, credentialsErr := n.lab.credentials("https://"+n.lab.apiAddress(), "system:node:"+n.Name, "system:nodes")
	// As under k3s, the cluster's CA vouches for the kubelet.
	serving, servingErr := n.lab.authority.server(n.Name, n.Mesh)
	settings := struct{ CA, Serving, Resolvers string }{CA: n.lab.authority.file(), Serving: serving}
	if n.lab.isHome {
		settings.Resolvers = n.lab.file("config/resolv.conf")
	}
	config, configErr := writeConfig(n.dir, "kubelet.yaml", settings)
	if err := errors.Join(credentialsErr, servingErr, configErr); err != nil {
		return err
	}
	return n.daemon("kubelet", "--config="+config, "--kubeconfig="+kubeconfig, "--node-ip="+n.Mesh)
}

func (n *Node) ready(ctx context.Context) error {
	node, err := Get[corev1.Node](ctx, n.lab, "/api/v1/nodes/"+n.Name)
	if err != nil {
		return err
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return fmt.Errorf("node %s is not ready: %v", n.Name, node.Status.Conditions)
}

func (l *Lab) startDNS(ctx context.Context) error {
	settings := struct {
		Hosts    string
		Forwards bool
	}{forgeHosts(), l.isHome}
	manifests, err := fill("manifests/system.yaml", settings)
	if err != nil {
		return err
	}
	if err := l.Apply(ctx, string(manifests)); err != nil {
		return err
	}
	return Await(ctx, patience, func(ctx context.Context) error {
		name, err := l.unavailableDeployment(ctx, metav1.NamespaceSystem)
		if name != "" {
			return fmt.Errorf("the deployment %s is not available", name)
		}
		return err
	})
}

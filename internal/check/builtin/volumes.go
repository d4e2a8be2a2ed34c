package builtin

import (
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// sharedSources may be both a pod's volume and a PersistentVolume.
const sharedSources = "hostPath nfs csi iscsi cephfs rbd fc glusterfs flexVolume cinder flocker quobyte azureFile " +
	"azureDisk awsElasticBlockStore gcePersistentDisk vsphereVolume photonPersistentDisk portworxVolume scaleIO " +
	"storageos"

func (c *checker) volumes(spec, claims fluxbuild.Value, containers []fluxbuild.Value) {
	volumes := spec.Get("volumes")
	c.unique(Present, volumes.Items(), "name")
	var names []string
	for _, claim := range claims.Items() {
		names = append(names, claim.Get("metadata", "name").Text())
	}
	fromClaims := len(names)
	for _, volume := range volumes.Items() {
		// A StatefulSet's claim replaces the volume of its name.
		if name := volume.Get("name").Text(); !slices.Contains(names[:fromClaims], name) {
			names = append(names, name)
			c.volume(volume)
		}
	}
	// A volume without a name is a mistake of its own, and may be the one that is meant.
	allNamed := !slices.Contains(names, "") && !isUnknown(claims)
	var reported []string
	for _, container := range containers {
		mounts := container.Get("volumeMounts").Items()
		c.unique(Present, mounts, "mountPath")
		for _, mount := range mounts {
			c.mount(mount, container)
		}
		for _, use := range slices.Concat(mounts, container.Get("volumeDevices").Items()) {
			name := use.Get("name")
			isMeant := func(volume string) bool { return fluxbuild.MayEqual(volume, name.Text()) }
			dangles := allNamed && isSet(name) && !slices.ContainsFunc(names, isMeant)
			if dangles && !slices.Contains(reported, name.Text()) {
				reported = append(reported, name.Text())
				c.lacking(name, volumes, "Add the volume to the pod, or correct the name.",
					"is %q, and the pod has no such volume%s", name.Text(), suggest.Hint(name.Text(), names))
			}
		}
	}
}

func (c *checker) mount(mount, container fluxbuild.Value) {
	c.needAll(mount, "name mountPath")
	c.text(mount.Get("subPath"), innerPath)
	c.text(mount.Get("subPathExpr"), innerPath)
	c.atMostOne(mount, "subPath subPathExpr")
	propagation := mount.Get("mountPropagation")
	c.choice(propagation, "None HostToContainer Bidirectional")
	if propagation.Text() == "Bidirectional" {
		if privileged := container.Get("securityContext", "privileged"); !privileged.True() {
			c.lacking(propagation, privileged, "Use HostToContainer, or make the container privileged.",
				"can be Bidirectional only in a privileged container")
		}
	}
}

// A volume without a source is an emptyDir.
func (c *checker) volume(volume fluxbuild.Value) {
	c.needText(volume.Get("name"), dnsLabel)
	c.atMostOne(volume, "emptyDir configMap secret persistentVolumeClaim projected downwardAPI ephemeral gitRepo "+
		sharedSources)
	for key, source := range volume.Fields() {
		if !source.Exists() {
			continue
		}
		switch key {
		case "persistentVolumeClaim":
			c.need(source.Get("claimName"))
		case "configMap":
			c.need(source.Get("name"))
			c.files(source)
		case "secret":
			c.need(source.Get("secretName"))
			c.files(source)
		case "downwardAPI":
			c.files(source)
		case "projected":
			c.projection(source)
		case "emptyDir":
			if size, ok := quantityOf(source.Get("sizeLimit")); ok && size.Sign() < 0 {
				c.wrong(source.Get("sizeLimit"), "must be at least 0")
			}
		case "ephemeral":
			if template := source.Get("volumeClaimTemplate"); c.need(template) {
				c.claim(template)
			}
		default:
			c.sharedSource(source)
		}
	}
}

func (c *checker) sharedSource(source fluxbuild.Value) {
	switch source.Key() {
	case "hostPath":
		c.needText(source.Get("path"), forwardPath)
		c.choice(source.Get("type"), "DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice")
	case "nfs":
		c.need(source.Get("server"))
		c.needText(source.Get("path"), absolutePath)
	case "csi":
		c.need(source.Get("driver"))
	}
}

func (c *checker) projection(projected fluxbuild.Value) {
	c.mode(projected.Get("defaultMode"))
	for _, source := range projected.Get("sources").Items() {
		c.atMostOne(source, "secret configMap downwardAPI serviceAccountToken")
		for _, field := range []string{"secret", "configMap"} {
			c.needAll(source.Get(field), "name")
			c.files(source.Get(field))
		}
		c.files(source.Get("downwardAPI"))
		token := source.Get("serviceAccountToken")
		c.needAll(token, "path")
		c.atLeast(token.Get("expirationSeconds"), 600)
	}
}

// files checks a source that makes a file of each of its items.
func (c *checker) files(source fluxbuild.Value) {
	c.mode(source.Get("defaultMode"))
	for _, item := range source.Get("items").Items() {
		c.needText(item.Get("path"), innerPath)
		c.mode(item.Get("mode"))
		if source.Key() != "downwardAPI" {
			c.need(item.Get("key"))
			continue
		}
		c.exactlyOne(item, "fieldRef resourceFieldRef")
		c.fieldReference(item.Get("fieldRef"),
			"metadata.name metadata.namespace metadata.uid metadata.labels metadata.annotations")
		c.needAll(item.Get("resourceFieldRef"), "containerName")
		c.resourceReference(item.Get("resourceFieldRef"))
	}
}

func (c *checker) mode(v fluxbuild.Value) {
	if n, ok := numberOf(v); ok && (n < 0 || n > 0o777) {
		c.refuse(v, "Write an octal mode with a zero in front, as in 0644.", "must be between 0 and 0777, which is 511")
	}
}

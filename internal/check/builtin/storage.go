package builtin

import (
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// claim checks a PersistentVolumeClaim, or a template of one.
func (c *checker) claim(claim fluxbuild.Value) {
	spec := claim.Get("spec")
	if !c.need(spec) {
		return
	}
	c.volumeTerms(spec, spec.Get("resources", "requests", "storage"))
	c.selector(spec.Get("selector"))
	c.needAll(spec.Get("dataSourceRef"), "kind name")
}

// volumeTerms checks what a claim asks for and a volume offers.
func (c *checker) volumeTerms(spec, size fluxbuild.Value) {
	c.need(size)
	c.positiveQuantity(size)
	c.text(spec.Get("storageClassName"), dnsName)
	c.choice(spec.Get("volumeMode"), "Filesystem Block")
	c.notBlank(spec.Get("volumeMode"))
	modes := spec.Get("accessModes")
	c.need(modes)
	var exclusive, shared bool
	for _, mode := range modes.Items() {
		c.need(mode)
		exclusive = exclusive || mode.Text() == "ReadWriteOncePod"
		shared = shared || isSet(mode) && mode.Text() != "ReadWriteOncePod"
	}
	if exclusive && shared {
		c.wrong(modes, "cannot have another mode beside ReadWriteOncePod")
	}
}

func (c *checker) persistentVolume(o fluxbuild.Value) {
	spec := o.Get("spec")
	if !c.need(spec) {
		return
	}
	c.volumeTerms(spec, spec.Get("capacity", "storage"))
	c.atMostOne(spec, "local "+sharedSources)
	hasSource := spec.Get("local").Exists()
	for source := range strings.FieldsSeq(sharedSources) {
		if spec.Get(source).Exists() {
			hasSource = true
			c.sharedSource(spec.Get(source))
		}
	}
	if !hasSource {
		c.lacking(spec, spec.Get("csi"), "Add one.", "needs a source, such as csi, nfs, local or hostPath")
	}
	c.needAll(spec.Get("csi"), "volumeHandle")
	affinity := spec.Get("nodeAffinity")
	if local := spec.Get("local"); isSet(local) {
		c.needText(local.Get("path"), forwardPath)
		c.needFor(affinity, "for a local volume")
	}
	c.needAll(affinity, "required")
	c.nodeSelector(affinity.Get("required"))
}

func (c *checker) storageClass(o fluxbuild.Value) {
	c.needText(o.Get("provisioner"), anyCaseKey)
	c.choice(o.Get("reclaimPolicy"), "Delete Retain")
	c.choice(o.Get("volumeBindingMode"), "Immediate WaitForFirstConsumer")
}

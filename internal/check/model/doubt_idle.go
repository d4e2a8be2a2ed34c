package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// Suspended doubts that an object's own controller acts on it. The object may be nil.
func Suspended(o *fluxbuild.Object) fluxbuild.Doubt {
	if o == nil || switchedOn(o.Get("spec", "suspend"), false) == Never {
		return fluxbuild.Doubt{}
	}
	return fluxbuild.Unless("%s stays suspended", o.ID)
}

// Unreconciled doubts that Flux applies an object, or reconciles one of its own.
func Unreconciled(o *fluxbuild.Object) fluxbuild.Doubt {
	if NeverApplied(o) {
		return fluxbuild.Unless("Flux is meant to pass over %s", o.ID)
	}
	doubt := Suspended(o).If(strings.HasSuffix(o.Group, "fluxcd.io"))
	for k := o.Owner; k != nil; k = k.Parent {
		doubt = cmp.Or(doubt, Suspended(k.Object))
	}
	return doubt
}

// Dormant doubts that an object is ever put to work, by Flux or by the controller of its kind.
func Dormant(o *fluxbuild.Object) fluxbuild.Doubt {
	_, isWorkload := templatePaths[o.Type]
	labels := o.Get("spec", "template", "spec", "nodeSelector").Keys()
	return cmp.Or(Unreconciled(o), Suspended(o), Suspended(o.Release),
		fluxbuild.Unless("it has no replicas").If(isWorkload && replicasFrom(o.Get("spec", "replicas")) <= 0),
		fluxbuild.Unless("no node fits its nodeSelector").If(slices.ContainsFunc(labels, fitsNoNode)))
}

// fitsNoNode reports whether a label is of the kind with which people turn off a DaemonSet, as it has no replicas.
func fitsNoNode(label string) bool {
	return charts.ContainsAnyOf(strings.ReplaceAll(label, "-", ""), []string{"nonexist", "disabled"})
}

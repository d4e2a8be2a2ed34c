package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// evidenceDoc ends the documentation of each rule that uses [followReferences].
const evidenceDoc = `

Charts and operators make such objects too, so a missing one is a warning only if there is reason to think it a
mistake: the name exists in another namespace or with the other kind, a name is nearly the same, one like it is
unused, or nothing could make it. It is a note where that is in doubt. The rule is quiet if a release or a custom
resource there is named like it.`

var secretStoreMissing = &check.Rule{
	Name:    "secret-store-missing",
	Summary: "An ExternalSecret or a PushSecret names a store that does not exist.",
	Doc: `Its Secret is then never made, or never pushed. A reference without a kind means a SecretStore in the
same namespace, not a ClusterSecretStore.` + evidenceDoc,
	Run: func(p *check.Pass) { followReferences(p, model.SecretStores, nil) },
}

var issuerMissing = &check.Rule{
	Name:    "issuer-missing",
	Summary: "A Certificate or one of cert-manager's annotations names an issuer that does not exist.",
	Doc: `The certificate is then never issued. A reference without a kind, like the annotation
cert-manager.io/issuer, means an Issuer in the same namespace, not a ClusterIssuer. Issuers of other API groups are
not followed.` + evidenceDoc,
	Run: func(p *check.Pass) { followReferences(p, model.Issuers, nil) },
}

var claimMissing = &check.Rule{
	Name:    "claim-missing",
	Summary: "A pod mounts a PersistentVolumeClaim that does not exist.",
	Doc: `The pod then stays Pending. The rule reads pods, existingClaim in the values of well-known charts, and
the source of a VolSync backup. It counts the claims of a StatefulSet's templates.` + evidenceDoc,
	Run: func(p *check.Pass) { followReferences(p, model.Claims, nil) },
}

// followReferences reports the references to a family that lead nowhere. It calls inspect, if given, with each
// reference and its object, which is nil if that is not in git.
func followReferences(p *check.Pass, family model.Family, inspect func(model.Reference, *fluxbuild.Object)) {
	var dangling []model.Reference
	inUse := map[*fluxbuild.Object]bool{}
	for _, r := range p.References(family) {
		found, mayExist := p.Resolve(r.To)
		if mayExist {
			inUse[found] = true
		} else {
			dangling = append(dangling, r)
		}
		if inspect != nil {
			inspect(r, found)
		}
	}
	absences := map[fluxbuild.ID]absence{}
	for _, r := range dangling {
		a, judged := absences[r.To]
		if !judged {
			a = judgeAbsence(p, family, r, inUse)
			absences[r.To] = a
		}
		if a.severity != "" {
			p.ReportOnce(r.To, a.severity, r.Name, a.fix+" "+check.DeclareOutside,
				"%s names %s, which nothing in git is known to make%s", r.By.ID, r.To, a.hint)
		}
	}
}

// An absence is what to say of an object that is missing. Without a severity, that is nothing.
type absence struct {
	severity  check.Severity
	hint, fix string
	// meant is the object of a like name, if the hint names one.
	meant *fluxbuild.Object
}

// judgeAbsence weighs the signs of a mistake against the odds that something unseen makes an object. inUse has the
// objects that other references find.
func judgeAbsence(p *check.Pass, family model.Family, r model.Reference, inUse map[*fluxbuild.Object]bool) absence {
	id := r.To
	odds := p.OddsOfMaking(id)
	if odds == model.Likely {
		return absence{}
	}
	kin := slices.DeleteFunc(p.OfType(family...), func(o *fluxbuild.Object) bool { return o.Target != id.Target })
	a, sign := likenessOf(id, kin)
	// A cluster has few issuers, stores and Gateways, which many share. With none in git they come from somewhere else.
	isShared := id.Type != model.ServiceType && id.Type != model.ClaimType
	// No other chart or operator would make a claim that is named after the workload which mounts it.
	isOwnClaim := id.Type == model.ClaimType && strings.Contains(id.Name, r.By.Name)
	// Services in different namespaces often have one name, such as web, so a chart here may well make another.
	outweighsChart := odds == model.Unlikely && id.Type != model.ServiceType
	// A reference that finds nothing and a like-named object that nothing uses are two halves of one mistake.
	isOtherHalf := sign == resemblance && !inUse[a.meant] && (isShared || odds == model.Unlikely)
	switch {
	case odds == model.Unlikely && isOwnClaim, isOtherHalf:
		a.severity = check.Warning
	case odds == model.NoMaker && (len(kin) > 0 || !isShared):
		a.severity = check.Warning
	case sign == slip, sign == namesake && (outweighsChart || isShared):
		a.severity = check.Warning
	case odds == model.NoMaker, sign == namesake, odds == model.Unlikely && id.Type == model.ClaimType:
		a.severity = check.Note
	}
	return a
}

// A sign says how an object that exists suggests that it was meant.
type sign int

// The signs, from the weakest.
const (
	noSign sign = iota
	resemblance
	// A namesake is in another namespace, or of another kind.
	namesake
	// A slip of the hand would turn one name into the other.
	slip
)

// likenessOf looks among the objects of a family for the one that a reference was meant for.
func likenessOf(id fluxbuild.ID, kin []*fluxbuild.Object) (absence, sign) {
	best, bestSign := absence{fix: "Add it, or correct the name."}, noSign
	var elsewhere *fluxbuild.Object
	for _, o := range kin {
		other := o.ID
		if strings.HasPrefix(o.Kind, "Cluster") {
			other.Namespace = ""
		}
		inReach := id.Namespace == "" || other.Namespace == "" || other.Namespace == id.Namespace
		switch near := nearness(id.Name, o.Name); {
		case o.Name == id.Name && inReach:
			fix := "Set kind: " + o.Kind + " in the reference."
			if strings.HasSuffix(o.Kind, "Issuer") {
				fix = "Set kind: " + o.Kind + " in the reference, or use the annotation for that kind."
			}
			return absence{hint: "; there is " + withArticle(other), fix: fix}, namesake
		case o.Name == id.Name && elsewhere == nil:
			elsewhere = o
		case inReach && near > bestSign && o.Type == id.Type:
			best.hint, best.meant, bestSign = fmt.Sprintf(" (did you mean %q?)", o.Name), o, near
		}
	}
	if elsewhere == nil || bestSign == slip {
		return best, bestSign
	}
	fix := "Make it in " + id.Namespace + ", since it cannot be used from another namespace."
	switch id.Type {
	case model.GatewayType:
		fix = "Set namespace: " + elsewhere.Namespace + " in the reference."
	case model.ServiceType:
		fix = "Put the route in the namespace of its Service."
	}
	return absence{hint: "; there is " + withArticle(elsewhere.ID), fix: fix}, namesake
}

func withArticle(id fluxbuild.ID) string {
	if strings.HasPrefix(id.Type, "I") {
		return "an " + id.String()
	}
	return "a " + id.String()
}

// nearness compares two names that differ.
func nearness(name, other string) sign {
	_, isClose := suggest.Closest(name, []string{other})
	isPart := strings.Contains("-"+other+"-", "-"+name+"-") || strings.Contains("-"+name+"-", "-"+other+"-")
	switch {
	case suggest.IsSlip(name, other):
		return slip
	case isClose, isPart, strings.HasPrefix(other, name):
		return resemblance
	}
	return noSign
}

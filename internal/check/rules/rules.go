// Package rules holds the rules of croft check. Those for single programs are in package programs.
package rules

import (
	"slices"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/rules/programs"
)

// All lists every rule, in the order of the manual.
var All = slices.Concat(general, programs.Rules)

var general = []*check.Rule{
	buildFailed, fileNotInArtifact, unlistedFile, patchMatchesNothing, schemaInvalid, fluxSpecInvalid, namespaceUnset,
	duplicateOwner,

	substitutionUndefined, substitutionSyntax, substitutionType, substitutionNotRun, substitutionDollarCollapse,

	dependencyMissing, sourceMissing, referenceMissing, healthcheckTargetMissing,

	routeTargetMissing, secretStoreMissing, issuerMissing, claimMissing, hostNotInCertificate, namespaceRenamed,

	bootstrapDeadlock, crdNotOrdered, namespaceNotOrdered, waitWithoutStatus,

	sopsNoDecryption, secretPlaintext, valuesFromSetSyntax, valuesListReplaced, chartRefused,

	netpolServicePort, netpolHostNetworkPeer, netpolBlocksTraffic,

	podSecurity, hostPortConflict, rwoRollingUpdate, configChangeNoRollout,
}

package check

// Rules lists every rule, in the order of the manual.
var Rules = []*Rule{
	buildFailed, fileNotInArtifact, unlistedFile, patchMatchesNothing, schemaInvalid, namespaceUnset, duplicateOwner,

	substitutionUndefined, substitutionSyntax, substitutionType, substitutionNotRun, substitutionDollarCollapse,

	dependencyMissing, sourceMissing, referenceMissing, healthcheckTargetMissing,

	bootstrapDeadlock, crdNotOrdered, namespaceNotOrdered, waitWithoutStatus,

	sopsNoDecryption, secretPlaintext, valuesFromSetSyntax, valuesListReplaced,

	middlewareMissing, netpolServicePort, netpolHostNetworkPeer, netpolBlocksTraffic,
	hostPortConflict, rwoRollingUpdate,

	configChangeNoRollout, oauth2ProxyConfig, appEnvExpansion, glanceConfig,
	cnpgReloadLabel, databaseIncomplete, secretScope,
}

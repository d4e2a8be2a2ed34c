# The specs of External Secrets 2.9. outline.go explains the notation.
ExternalSecret: &externalSecret
  secretStoreRef: &store {name: string, kind: string}
  refreshInterval: string
  refreshPolicy: CreatedOnce|Periodic|OnChange
  syncWindows: any
  data:
    - secretKey!: string
      remoteRef!: &remote
        key!: string
        property: string
        version: string
        conversionStrategy: string
        decodingStrategy: &decoding Auto|Base64|Base64URL|None
        metadataPolicy: string
        nullBytePolicy: string
      sourceRef: &source
        storeRef: *store
        generatorRef: {apiVersion: string, kind: string, name: string}
  dataFrom:
    - extract: *remote
      find:
        name: {regexp: string}
        path: string
        tags: &strings {"*": string}
        conversionStrategy: string
        decodingStrategy: *decoding
        nullBytePolicy: string
      rewrite: [{regexp: {source!: string, target!: string}, transform: {template: string}, merge: any}]
      sourceRef: *source
  target:
    name: string
    creationPolicy: Owner|Orphan|Merge|None|CreateOrMerge
    deletionPolicy: Delete|Merge|Retain
    immutable: boolean
    manifest: any
    template: &template
      type: string
      engineVersion: string
      mergePolicy: Replace|Merge
      metadata: {labels: *strings, annotations: *strings, finalizers: [string]}
      data: *strings
      templateFrom:
        - configMap: &templates {name: string, items: [{key: string, templateAs: string}]}
          secret: *templates
          literal: string
          target: string
          valuesDecodingStrategy: string

ClusterExternalSecret:
  externalSecretSpec!: *externalSecret
  externalSecretName: string
  externalSecretMetadata: {labels: *strings, annotations: *strings}
  namespaces: [string]
  namespaceSelector: &selector {matchLabels: *strings, matchExpressions: [any]}
  namespaceSelectors: [*selector]
  refreshTime: string

# Providers come and go with each release.
SecretStore: &secretStore
  provider!: {"*": any}
  controller: string
  refreshInterval: any
  retrySettings: {maxRetries: integer, retryInterval: string}
  conditions: [{namespaces: [string], namespaceSelector: *selector, namespaceRegexes: [string]}]

ClusterSecretStore: *secretStore

PushSecret:
  secretStoreRefs!: [{name: string, kind: string, labelSelector: *selector}]
  selector!: {secret: any, generatorRef: any}
  refreshInterval: string
  updatePolicy: string
  deletionPolicy: string
  template: *template
  data:
    - match!: {secretKey: string, remoteRef!: {remoteKey!: string, property: string}}
      conversionStrategy: string
      metadata: any
  dataTo: [any]

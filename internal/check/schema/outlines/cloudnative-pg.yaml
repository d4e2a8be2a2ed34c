# The specs of CloudNativePG 1.30. outline.go explains the notation.
Cluster:
  description: string
  instances: integer
  imageName: string
  imageCatalogRef: {apiGroup: string, kind: string, name: string, major: integer}
  imagePullPolicy: string
  imagePullSecrets: [&named {name: string}]
  inheritedMetadata: {labels: &strings {"*": string}, annotations: *strings}
  logLevel: error|warning|info|debug|trace
  enablePDB: boolean
  enableSuperuserAccess: boolean
  superuserSecret: *named
  postgresUID: integer
  postgresGID: integer

  storage: &storage {size: string, storageClass: string, resizeInUseVolumes: boolean, pvcTemplate: any}
  walStorage: *storage
  tablespaces: [{name: string, owner: *named, storage: *storage, temporary: boolean}]
  ephemeralVolumeSource: any
  ephemeralVolumesSizeLimit: {shm: any, temporaryData: any}
  projectedVolumeTemplate: any

  affinity:
    enablePodAntiAffinity: boolean
    podAntiAffinityType: string
    topologyKey: string
    nodeSelector: *strings
    nodeAffinity: any
    tolerations: [any]
    additionalPodAffinity: any
    additionalPodAntiAffinity: any
  env: [any]
  envFrom: [any]
  resources: {requests: {"*": quantity}, limits: {"*": quantity}, claims: any}
  podSecurityContext: any
  securityContext: any
  seccompProfile: any
  priorityClassName: string
  schedulerName: string
  serviceAccountName: string
  serviceAccountTemplate: {metadata: any}
  topologySpreadConstraints: [any]
  podSelectorRefs: [any]
  probes: {liveness: any, readiness: any, startup: any}

  startDelay: integer
  stopDelay: integer
  switchoverDelay: integer
  failoverDelay: integer
  smartShutdownTimeout: integer
  livenessProbeTimeout: integer
  primaryLease: any
  primaryUpdateMethod: switchover|restart
  primaryUpdateStrategy: unsupervised|supervised
  nodeMaintenanceWindow: {inProgress: boolean, reusePVC: boolean}

  minSyncReplicas: integer
  maxSyncReplicas: integer
  replica:
    {enabled: boolean, source: string, primary: string, self: string, promotionToken: string, minApplyDelay: string}
  replicationSlots: {highAvailability: any, synchronizeReplicas: any, updateInterval: integer}

  postgresql:
    parameters: *strings
    pg_hba: [string]
    pg_ident: [string]
    shared_preload_libraries: [string]
    enableAlterSystem: boolean
    promotionTimeout: integer
    extensions: [any]
    ldap: any
    synchronous: any
    syncReplicaElectionConstraint: any

  certificates:
    serverCASecret: string
    serverTLSSecret: string
    serverAltDNSNames: [string]
    clientCASecret: string
    replicationTLSSecret: string

  monitoring:
    enablePodMonitor: boolean
    disableDefaultQueries: boolean
    customQueriesConfigMap: [&key {name!: string, key!: string}]
    customQueriesSecret: [*key]
    metricsQueriesTTL: string
    podMonitorRelabelings: [any]
    podMonitorMetricRelabelings: [any]
    tls: any

  managed:
    roles:
      - name!: string
        ensure: &ensure present|absent
        comment: string
        passwordSecret: *named
        disablePassword: boolean
        validUntil: string
        connectionLimit: integer
        inRoles: [string]
        inherit: boolean
        login: boolean
        superuser: boolean
        createdb: boolean
        createrole: boolean
        replication: boolean
        bypassrls: boolean
    services:
      additional: [{selectorType: string, serviceTemplate: any, updateStrategy: string}]
      disabledDefaultServices: [string]

  bootstrap:
    initdb:
      database: string
      owner: string
      secret: *named
      options: [string]
      dataChecksums: boolean
      walSegmentSize: integer
      encoding: string
      locale: string
      localeCType: string
      localeCollate: string
      localeProvider: string
      builtinLocale: string
      icuLocale: string
      icuRules: string
      import: any
      postInitSQL: [string]
      postInitApplicationSQL: [string]
      postInitTemplateSQL: [string]
      postInitSQLRefs: &scripts {configMapRefs: [*key], secretRefs: [*key]}
      postInitApplicationSQLRefs: *scripts
      postInitTemplateSQLRefs: *scripts
    recovery:
      source: string
      backup: {name: string, endpointCA: *key}
      volumeSnapshots: any
      database: string
      owner: string
      secret: *named
      recoveryTarget:
        backupID: string
        exclusive: boolean
        targetImmediate: boolean
        targetLSN: string
        targetName: string
        targetTLI: string
        targetTime: string
        targetXID: string
    pg_basebackup: {source: string, database: string, owner: string, secret: *named}

  plugins: [&plugin {name!: string, enabled: boolean, isWALArchiver: boolean, parameters: *strings}]

  backup:
    retentionPolicy: string
    target: &target primary|prefer-standby
    volumeSnapshot:
      className: string
      walClassName: string
      tablespaceClassName: *strings
      labels: *strings
      annotations: *strings
      snapshotOwnerReference: string
      online: boolean
      onlineConfiguration: &online {immediateCheckpoint: boolean, waitForArchive: boolean}
    barmanObjectStore: &store
      destinationPath!: string
      serverName: string
      endpointURL: string
      endpointCA: *key
      s3Credentials:
        {accessKeyId: *key, secretAccessKey: *key, sessionToken: *key, region: *key, inheritFromIAMRole: boolean}
      azureCredentials: any
      googleCredentials: any
      tags: *strings
      historyTags: *strings
      data:
        compression: string
        encryption: string
        jobs: integer
        immediateCheckpoint: boolean
        additionalCommandArgs: [string]
      wal:
        compression: string
        encryption: string
        maxParallel: integer
        archiveAdditionalCommandArgs: [string]
        restoreAdditionalCommandArgs: [string]

  externalClusters:
    - name!: string
      barmanObjectStore: *store
      plugin: *plugin
      connectionParameters: *strings
      password: any
      sslCert: any
      sslKey: any
      sslRootCert: any

ScheduledBackup:
  cluster: *named
  schedule!: string
  suspend: boolean
  immediate: boolean
  method: barmanObjectStore|volumeSnapshot|plugin
  pluginConfiguration: {name: string, parameters: *strings}
  target: *target
  backupOwnerReference: none|self|cluster
  online: boolean
  onlineConfiguration: *online

Database:
  cluster!: *named
  name!: string
  owner!: string
  ensure: *ensure
  databaseReclaimPolicy: delete|retain
  template: string
  isTemplate: boolean
  tablespace: string
  allowConnections: boolean
  connectionLimit: integer
  encoding: string
  locale: string
  localeCType: string
  localeCollate: string
  localeProvider: string
  builtinLocale: string
  icuLocale: string
  icuRules: string
  collationVersion: string
  extensions: [{name!: string, ensure: *ensure, schema: string, version: string}]
  schemas: [{name!: string, ensure: *ensure, owner: string}]
  fdws: [any]
  servers: [any]

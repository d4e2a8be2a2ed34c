# Valid objects of the common kinds. They are small, since the API server is asked about each change to each field.
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop, namespace: web, labels: {tier: front}, annotations: {example.org/owner: sales}}
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 60
  revisionHistoryLimit: 3
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector:
    matchLabels: {app: shop}
    matchExpressions: [{key: tier, operator: In, values: [front]}]
  template:
    metadata: {labels: {app: shop, tier: front}, annotations: {checksum: abc}}
    spec:
      restartPolicy: Always
      serviceAccountName: shop
      imagePullSecrets: [{name: registry}]
      containers:
        - name: main
          image: example.org/shop:1
          imagePullPolicy: Always
          ports: [{name: http, containerPort: 8080, protocol: TCP}, {name: dns, containerPort: 53, hostPort: 53}]
          resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 128Mi, example.org/gpu: 1}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: probed, namespace: web}
spec:
  selector: {matchLabels: {app: probed}}
  template:
    metadata: {labels: {app: probed}}
    spec:
      initContainers:
        - {name: proxy, image: example.org/proxy:1, restartPolicy: Always, startupProbe: {grpc: {port: 9000}}}
      containers:
        - name: main
          image: example.org/shop:1
          livenessProbe:
            httpGet: {path: /up, port: http, scheme: HTTP, httpHeaders: [{name: Host, value: shop}]}
            successThreshold: 1
            periodSeconds: 10
          readinessProbe: {tcpSocket: {port: 8080}, initialDelaySeconds: 3}
          lifecycle: {preStop: {exec: {command: [drain]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: web}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      dnsPolicy: None
      dnsConfig: {nameservers: [192.0.2.1], options: [{name: ndots, value: "1"}]}
      hostAliases: [{ip: 192.0.2.2, hostnames: [nas.example.org]}]
      securityContext: {runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: Always, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: main
          image: example.org/agent:1
          ports: [{containerPort: 9100, hostPort: 9100}]
          securityContext: {privileged: true, allowPrivilegeEscalation: true, runAsGroup: 10}
          volumeMounts: [{name: root, mountPath: /host, mountPropagation: Bidirectional}]
      volumes: [{name: root, hostPath: {path: /srv, type: Directory}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store, namespace: web}
spec:
  serviceName: store
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      containers: [{name: main, image: example.org/store:1, volumeMounts: [{name: data, mountPath: /data}]}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: variables, namespace: web}
spec:
  hostname: one
  containers:
    - name: main
      image: example.org/shop:1
      env:
        - {name: MODE, value: fast}
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: login, key: token}}}
        - {name: NODE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
        - {name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      envFrom: [{prefix: APP_, configMapRef: {name: settings}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: volumes, namespace: web}
spec:
  backoffLimit: 2
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.org/shop:1
          volumeMounts: [{name: settings, mountPath: /etc/shop.conf, subPath: shop.conf}, {name: data, mountPath: /data}]
      volumes:
        - {name: settings, configMap: {name: settings, defaultMode: 420, items: [{key: main, path: shop.conf}]}}
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: login, secret: {secretName: login}}
        - {name: scratch, emptyDir: {sizeLimit: 1Gi}}
        - {name: share, nfs: {server: nas, path: /share}}
        - name: identity
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly, namespace: web}
spec:
  schedule: 30 3 * * *
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 1
  jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: main, image: example.org/a:1}]}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: placed, namespace: web}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: example.org/shop:1}]
      nodeSelector: {disk: fast}
      tolerations: [{key: spot, operator: Equal, value: always, effect: NoExecute, tolerationSeconds: 60}]
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [north]}]}]
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 50, podAffinityTerm: {topologyKey: zone, labelSelector: {matchLabels: {app: shop}}}}
---
apiVersion: v1
kind: Service
metadata: {name: shop, namespace: web}
spec:
  type: LoadBalancer
  selector: {app: shop}
  externalTrafficPolicy: Local
  sessionAffinity: ClientIP
  loadBalancerSourceRanges: [192.0.2.0/24]
  ports:
    - {name: http, port: 80, targetPort: http, appProtocol: http}
    - {name: dns, port: 53, targetPort: 53, nodePort: 30053, protocol: UDP}
---
apiVersion: v1
kind: Service
metadata: {name: headless, namespace: web}
spec: {clusterIP: None, selector: {app: store}, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: elsewhere, namespace: web}
spec: {type: ExternalName, externalName: db.example.org}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: web}
spec:
  ingressClassName: traefik
  defaultBackend: {service: {name: shop, port: {name: http}}}
  tls: [{hosts: ["*.example.org"], secretName: wildcard}]
  rules:
    - host: shop.example.org
      http: {paths: [{path: /cart, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: shop, namespace: web}
spec:
  podSelector: {matchLabels: {app: shop}}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{namespaceSelector: {matchLabels: {team: edge}}}], ports: [{port: http}]}]
  egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}], ports: [{protocol: TCP, port: 80, endPort: 90}]}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: web}
data: {main: text}
binaryData: {icon: aWNvbg==}
---
apiVersion: v1
kind: Secret
metadata: {name: wildcard, namespace: web}
type: kubernetes.io/tls
data: {tls.crt: Y2VydA==, tls.key: a2V5}
---
apiVersion: v1
kind: Secret
metadata: {name: registry, namespace: web}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: '{"auths": {}}'}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: web}
spec: {accessModes: [ReadWriteOnce], storageClassName: fast, volumeMode: Filesystem, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  persistentVolumeReclaimPolicy: Retain
  local: {path: /mnt/disk}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: example.org/disks
parameters: {speed: high}
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: Namespace
metadata:
  name: other
  labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.30}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: shop, namespace: web}
secrets: [{name: login}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "shop:reader", namespace: web}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: scraper}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader, namespace: web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "shop:reader"}
subjects: [{kind: Group, apiGroup: rbac.authorization.k8s.io, name: sales}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: scraper}
roleRef: {kind: ClusterRole, name: scraper}
subjects: [{kind: ServiceAccount, name: shop, namespace: web}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop, namespace: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
    - {type: External, external: {metric: {name: queue}, target: {type: Value, value: "30"}}}
  behavior: {scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop, namespace: web}
spec: {minAvailable: 50%, selector: {matchLabels: {app: shop}}}

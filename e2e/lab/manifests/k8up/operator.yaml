apiVersion: v1
kind: ServiceAccount
metadata: {name: k8up, namespace: k8up}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: k8up}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: k8up, namespace: k8up}
---
# The operator binds its jobs to this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: k8up-executor}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [k8up.io], resources: [snapshots], verbs: [create, delete, get, list, patch, update, watch]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: k8up, namespace: k8up}
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/name: k8up, app.kubernetes.io/instance: k8up}
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: k8up
      nodeSelector: {kubernetes.io/hostname: core}
      securityContext: {}
      containers:
        - name: k8up-operator
          image: ghcr.io/k8up-io/k8up:v2.15.0
          args: [operator, --image=ghcr.io/k8up-io/k8up:v2.15.0, --operator-namespace=k8up, --enable-leader-election=false]
          env: []
          securityContext: {}
          ports:
            - {name: http, containerPort: 8080}
---
apiVersion: v1
kind: Service
metadata:
  name: k8up-metrics
  namespace: k8up
  labels: &labels {app.kubernetes.io/name: k8up, app.kubernetes.io/instance: k8up}
spec:
  selector: *labels
  ports:
    - {name: http, port: 8080, targetPort: http}

# It has the chart's ports, so that Grafana's route, probes and network policies can be tried.
apiVersion: apps/v1
kind: Deployment
metadata: {name: grafana, namespace: grafana}
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/name: grafana}
  template:
    metadata: {labels: *labels}
    spec:
      nodeSelector: {kubernetes.io/hostname: core}
      securityContext: {runAsNonRoot: true, runAsUser: 472, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: grafana
          image: lab.test/echo:1.0
          args: ["-listen=:3000"]
          envFrom: [{secretRef: {name: grafana-env}}]
          ports: [{containerPort: 3000}]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: grafana, namespace: grafana}
spec:
  selector: {app.kubernetes.io/name: grafana}
  ports: [{port: 80, targetPort: 3000}]

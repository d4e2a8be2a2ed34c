# The lab ships each node's logs from the network of this pod.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: fluent-bit, namespace: log-collector}
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/name: fluent-bit}
  template:
    metadata: {labels: *labels}
    spec:
      containers:
        - {name: fluent-bit, image: "lab.test/echo:1.0", args: ["-listen=:2020"], ports: [{containerPort: 2020}]}

apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication:
  x509:
    clientCAFile: {{.CA}}
tlsCertFile: {{.Serving}}
tlsPrivateKeyFile: {{.Serving}}
clusterDNS: [10.43.0.10]
clusterDomain: cluster.local
resolvConf: "{{.Resolvers}}"
volumePluginDir: /var/lib/kubelet/volumeplugins
# An edited ConfigMap reaches its pods this often. The default is a minute.
syncFrequency: 10s
# A container that exits restarts after 1 s, then 2 s and so on. The default starts at 10 s.
featureGates:
  ReduceDefaultCrashLoopBackOffDecay: true

# The machine is borrowed: take it as it is, and change nothing.
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
protectKernelDefaults: true

# However full its disk is, evict no pod and collect no image, since none could be pulled again.
evictionHard:
  memory.available: 100Mi
imageGCHighThresholdPercent: 100

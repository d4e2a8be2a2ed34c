package kube

// PullSecret is the Secret, in each namespace that needs one, with the logins for its images. Its dot keeps it apart
// from those of workloads.
const PullSecret = "croft.registries"

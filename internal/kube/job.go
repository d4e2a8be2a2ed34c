package kube

// JobLabel marks the CronJob of one of an app's jobs, and each of its Jobs and pods. Its value is the job's name.
const JobLabel = "croft/job"

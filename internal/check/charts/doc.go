// Package charts says what a cluster's HelmReleases make: their values as Flux merges them, and what is known of
// well-known charts without rendering them.
package charts

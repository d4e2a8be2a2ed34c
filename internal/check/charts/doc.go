// Package charts says what a cluster's HelmReleases make. [Render] asks helm, with the values that Flux would merge.
// For a release that is not rendered, a table has what is known of well-known charts.
package charts

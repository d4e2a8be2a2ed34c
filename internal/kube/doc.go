// Package kube holds the names by which the tree, the components and the client of a cluster find each other's
// objects, and the limits of Kubernetes and k3s that they all rely on. It does no I/O.
package kube

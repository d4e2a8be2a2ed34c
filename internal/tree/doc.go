// Package tree turns a plan into the files of a Flux repository. The plan is all that it knows of croft.yaml, and it
// refuses any field there that a cluster cannot honour.
//
//  1. Each reference is filled in. What must not be in the clear (the domain, the nodes' addresses, secrets) becomes
//     a mark for now.
//  2. Workloads become Deployments, and calls become network policies. Objects are sorted into stages, each of which
//     will be one Flux Kustomization. The [Delivery] says which Secrets the tree holds, and which an operator makes.
//  3. dependsOn is derived from needs, from the order within a component, and from which stage defines which kinds.
//  4. The user's patches go to the stages that they match.
//  5. Each stage is written out. Its marks become Flux variables, and then its other dollars are escaped. A Secret's
//     marks are filled in only if it has to be encrypted again.
//
// Nothing here needs a key or the network, except the last of these.
package tree

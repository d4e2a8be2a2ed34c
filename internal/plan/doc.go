// Package plan is the model of a platform and what can be derived from it. It does no I/O.
//
// A [Platform] is a [Site] and the definitions of its components. Its plan is made in two passes:
//
//  1. Every [Component] declares what it offers and needs. Together they are the [Graph].
//  2. Each builds its [Body] from the whole graph, which is how one component learns about all the others.
//
// Bodies name addresses, paths and secrets by reference, in a [Text]. [Graph.Resolve] takes a Text apart into
// literals and the few kinds of [Part] that only a target can fill in. The calls between components and the secrets
// that each one reads are derived from those parts, for the whole component in its [Unit], and for each [Workload] in
// its [Wiring].
//
// The plan is all that a target knows. A target refuses a field that it cannot honour.
package plan

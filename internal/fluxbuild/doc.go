// Package fluxbuild turns any Flux repository into the objects that Flux would apply, each of which can name the file
// and line that any of its fields came from. It writes nothing, uses no network and needs no key.
//
//  1. The checkout is listed once, and its entry points are found. Each is a cluster.
//  2. A Kustomization's source becomes an artifact: the checkout less what Flux leaves out, or an ArtifactGenerator's
//     copy.
//  3. The kustomization files under its path are read into a recipe, which finds missing and remote entries.
//  4. Kustomize builds the recipe. Kustomizations that ask for the same build share it.
//  5. Variables are substituted. Whatever is encrypted or comes from outside git becomes an unknown.
//  6. Each Kustomization among the results is followed in turn.
//  7. Steps 2 to 6 repeat until nothing changes, since any Kustomization may make another's source or variables.
//
// Positions are worked out only when asked for, so a repository without mistakes pays nothing for them.
package fluxbuild

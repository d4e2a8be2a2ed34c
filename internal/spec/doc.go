// Package spec reads croft.yaml. It reports every mistake in the file at once, each with its position.
//
// [Parse] takes these steps:
//
//  1. The bytes become UTF-8 text with plain line ends, and the text a tree of YAML nodes.
//  2. Aliases and merge keys are expanded, within limits.
//  3. The tree is decoded into a [Spec]. Each value is held to what its field's tags declare, and one that fails is
//     left as if it were unset.
//  4. The rules that span several keys are applied, and the defaults that depend on other keys filled in.
//  5. The caller's own checks run.
//
// A key is declared once, in the tags of its field, which shape.go lists. The decoder, [Schema] and
// docs/croft-yaml.md all follow from them. After changing one, run:
//
//	go test ./internal/spec -update
//
// A value may be a password, so a message repeats only keys, names and references.
package spec

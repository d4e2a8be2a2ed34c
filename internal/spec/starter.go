package spec

import _ "embed" // for starter.yaml

//go:embed starter.yaml
var starter string

// Starter returns a small, commented croft.yaml that runs as it is. Its first line points editors at
// [SchemaFileName].
func Starter() []byte { return []byte(starter) }

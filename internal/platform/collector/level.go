package collector

import _ "embed"

// levelScript gives every log line a level. Fluent Bit runs it in a cluster, and the supervisor runs it locally.
//
//go:embed level.lua
var levelScript string

// levelFunction is levelScript's entry point.
const levelFunction = "set_level"

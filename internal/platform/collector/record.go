package collector

import _ "embed"

var (
	//go:embed json.lua
	jsonPart string
	//go:embed record.lua
	recordPart string
)

// recordScript is Fluent Bit's filter, which turns each line into a record that the store is sure to take.
var recordScript = levelScript + "\n" + jsonPart + "\n" + recordPart

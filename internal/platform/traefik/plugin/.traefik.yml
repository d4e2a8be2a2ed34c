displayName: croft
summary: The login, and the pages of the ingress itself
type: middleware
import: croft/plugin
testData: {step: entry}

// Package programs holds the rules that each know one program's configuration.
package programs

import "github.com/croft/croft/internal/check"

// Rules lists them, in the order of the manual.
var Rules = []*check.Rule{
	middlewareMissing, oauth2ProxyConfig, appEnvExpansion, glanceConfig,
	cnpgReloadLabel, databaseIncomplete, secretScope,
}

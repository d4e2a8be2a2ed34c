package authority

import (
	"encoding/pem"
	"strings"
	"sync"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// PublicRoots returns Mozilla's authorities in PEM. It leaves out those that are being distrusted from a date, since
// PEM cannot say so.
var PublicRoots = sync.OnceValue(func() string {
	var roots strings.Builder
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			roots.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate}))
		}
	}
	return roots.String()
})

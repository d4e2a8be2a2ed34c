package words_test

import (
	"testing"

	"github.com/croft/croft/internal/check/words"
)

func TestHas(t *testing.T) {
	for name, want := range map[string]bool{
		"port": true, "service.nodePort": true, "DB_PORT_1": true, "HTTPPort": true,
		"useHostNetwork": true, "host_network": true, "hostnetwork": true,
		"report": false, "exporter.token": false, "ghostNetwork": false, "": false,
	} {
		if got := words.Has(name, "port", "hostnetwork"); got != want {
			t.Errorf("%q: got %t", name, got)
		}
	}
}

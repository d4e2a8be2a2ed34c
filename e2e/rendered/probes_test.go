package rendered

import (
	"testing"

	"github.com/croft/croft/internal/secrets"
)

func TestASecretInAProbesURLIsEncodedUnderBothStores(t *testing.T) {
	const endpoint = `status:
  endpoints:
    - {name: router, url: "https://bob:((secret.KEY))@router.test/((secret.KEY))?key=((secret.KEY))"}
`
	c := checkBothStores(t, bare+endpoint, secrets.Values{"KEY": "a|/$b %40%"})
	const value, text = "a%7C%2F%24b%20%40%25", "a%7C/$$b%20%40%25" // Gatus reads $$ as one dollar
	includes(t, "the probe", c.probes()["https://bob:"+value+"@router.test/"+text+"?key="+value], "[STATUS] == 200")
}

package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const fetchTimeout = 2 * time.Second

// A Rule is as vmalert's API describes it.
type Rule struct {
	Name, LastError string
	LastEvaluation  time.Time
	Alerts          []ActiveAlert
}

// An ActiveAlert is one that is pending or firing, as its State says.
type ActiveAlert struct {
	State               string
	ActiveAt            time.Time
	Labels, Annotations map[string]string
}

// FetchRules asks the vmalert at a URL for its rules.
func FetchRules(ctx context.Context, evaluator string) (rules []Rule, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, evaluator+"/api/v1/rules", nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers %s", response.Status)
	}
	var answer struct {
		Data struct{ Groups []struct{ Rules []Rule } }
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	for _, group := range answer.Data.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules, err
}

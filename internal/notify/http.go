package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxAnswer     = 16 << 10
	maxRetryAfter = time.Hour
)

// A service takes messages by HTTP. A user and password in its address are sent as basic authentication.
type service struct {
	address string
	trust   func() *tls.Config
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

func (s service) postJSON(ctx context.Context, defaults url.Values, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return s.post(ctx, defaults, "application/json", data)
}

// post adds each of the defaults that the address's own query lacks.
func (s service) post(ctx context.Context, defaults url.Values, contentType string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	for name := range request.URL.Query() {
		defaults.Del(name)
	}
	if len(defaults) > 0 {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+defaults.Encode(), "&")
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("User-Agent", "croft")
	client := http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.trust(), DialContext: s.dial, DisableKeepAlives: true,
		},
		// Following one would turn the post into a GET, which a login page answers with 200.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	return readRefusal(response)
}

// A refusalError is a service's answer that it has not taken a message.
type refusalError struct {
	status     int
	reason     string
	retryAfter time.Duration
}

func (e refusalError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("it answers %d %s", e.status, http.StatusText(e.status)))
	switch {
	case e.status/100 == 3:
		return text + ", a redirect; give the address that it leads to, with no login page in front"
	case e.reason == "" || strings.EqualFold(e.reason, http.StatusText(e.status)):
		return text
	}
	return text + ": " + e.reason
}

// slackReason matches a whole answer such as channel_is_archived.
var slackReason = regexp.MustCompile(`^[a-z]+(_[a-z]+)+$`)

// readRefusal takes a reason only from where the services put theirs. Any other page may quote the request.
func readRefusal(response *http.Response) refusalError {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // as much as there is
	var answer struct {
		Ntfy       string `json:"error"`
		Discord    string `json:"message"`
		Telegram   string `json:"description"`
		Parameters struct {
			RetryAfter float64 `json:"retry_after"`
		} `json:"parameters"`
	}
	_ = json.Unmarshal(body, &answer)                                        // it need not be JSON
	seconds, _ := strconv.ParseFloat(response.Header.Get("Retry-After"), 64) // nor need there be one
	seconds = min(max(seconds, answer.Parameters.RetryAfter), maxRetryAfter.Seconds())
	slack := slackReason.FindString(strings.TrimSpace(string(body)))
	return refusalError{
		status:     response.StatusCode,
		reason:     cmp.Or(answer.Ntfy, answer.Discord, answer.Telegram, slack),
		retryAfter: time.Duration(seconds * float64(time.Second)),
	}
}

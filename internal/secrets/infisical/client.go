package infisical

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	requestTimeout = time.Minute
	maxAnswer      = 64 << 20
	// limitWindow is how long Infisical's rate limits take to start afresh.
	limitWindow = time.Minute
	// One request waits at most maxWaits times, and for at most maxWait each time.
	maxWaits = 5
	maxWait  = 2 * limitWindow
)

// Options say which environment to work on, and as which machine identity.
type Options struct {
	Address, Project, Environment string
	ClientID, ClientSecret        string
	// Progress is told of waits and warnings.
	Progress io.Writer
}

// A Client works on one environment of a project. It is not for concurrent use.
type Client struct {
	options          Options
	http             *http.Client
	pause            func(context.Context, time.Duration) error
	projectID, token string
	// refused is kept so that wrong credentials are sent only once: three failures lock an identity out.
	refused error
}

func newClient(options Options) *Client {
	options.Address = strings.TrimRight(options.Address, "/")
	return &Client{options: options, pause: pause, http: &http.Client{
		Timeout: requestTimeout,
		// Following a redirect would send its target the body, which holds credentials or values.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// RejectsCredentials reports whether Infisical answers, and turns an identity's credentials down.
func RejectsCredentials(ctx context.Context, options Options) bool {
	return errors.Is(newClient(options).signIn(ctx), ErrCredentials)
}

// Connect signs in, and finds the project and its environment.
func Connect(ctx context.Context, options Options) (*Client, error) {
	c := newClient(options)
	if exposed(options.Address) {
		fmt.Fprintf(options.Progress,
			"warning: secrets travel to %s unencrypted; use https:// unless the mesh carries them\n",
			options.Address)
	}
	if err := c.signIn(ctx); err != nil {
		return nil, err
	}
	if err := c.findProject(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// exposed reports whether requests to an address leave this machine in the clear.
func exposed(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" || u.Hostname() == "localhost" {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	return err != nil || !ip.IsLoopback()
}

func (c *Client) signIn(ctx context.Context) error {
	if c.refused != nil {
		return c.refused
	}
	var answer struct {
		AccessToken string `json:"accessToken"`
	}
	c.token = ""
	credentials := struct {
		ClientID     string `json:"clientId"`
		ClientSecret string `json:"clientSecret"`
	}{c.options.ClientID, c.options.ClientSecret}
	const path = "/api/v1/auth/universal-auth/login"
	err := c.send(ctx, request{method: http.MethodPost, path: path, body: credentials, answer: &answer})
	switch {
	case statusOf(err) == http.StatusUnauthorized:
		c.refused = fmt.Errorf("sign in to %s: %w; %w", c.options.Address, err, ErrCredentials)
		return c.refused
	case statusOf(err) == http.StatusNotFound, err == nil && answer.AccessToken == "":
		return fmt.Errorf("sign in to %s: %w", c.options.Address, errNotInfisical)
	case err != nil:
		return fmt.Errorf("sign in to %s: %w", c.options.Address, err)
	}
	c.token = answer.AccessToken
	return nil
}

type request struct {
	method, path string
	body, answer any
	// private lists the values in the body.
	private []string
}

// call sends a request, and signs in again if the token has run out.
func (c *Client) call(ctx context.Context, r request) error {
	if c.token != "" {
		err := c.send(ctx, r)
		if refusal, ok := errors.AsType[*refusal](err); !ok || !refusal.isAboutToken() {
			return err
		}
	}
	if err := c.signIn(ctx); err != nil {
		return err
	}
	return c.send(ctx, r)
}

// send waits out the rate limit, which turns a request away before it has any effect.
func (c *Client) send(ctx context.Context, r request) error {
	for waits := 0; ; waits++ {
		err := c.sendOnce(ctx, r)
		limit, ok := errors.AsType[*refusal](err)
		if !ok || limit.status != http.StatusTooManyRequests {
			return err
		}
		if waits == maxWaits || limit.wait > maxWait {
			return fmt.Errorf("%w; try again in %s", err, limit.wait)
		}
		fmt.Fprintf(c.options.Progress, "Waiting %s for Infisical's rate limit.\n", limit.wait)
		if err := c.pause(ctx, limit.wait); err != nil {
			return err
		}
	}
}

func (c *Client) sendOnce(ctx context.Context, r request) error {
	var body bytes.Buffer
	if r.body != nil {
		if err := json.NewEncoder(&body).Encode(r.body); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, c.options.Address+r.path, &body)
	if err != nil {
		return err
	}
	req.Header.Set("User-Agent", "croft")
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // the caller names the place better than the URL does
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		private := append([]string{c.options.ClientID, c.options.ClientSecret, c.token}, r.private...)
		return newRefusal(response, content, private)
	}
	// The decoder's own error may quote the answer.
	if json.Unmarshal(content, r.answer) != nil {
		return errNotInfisical
	}
	return nil
}

// retryAfter reads the header in either of its forms.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return max(0, time.Until(date).Truncate(time.Second)+time.Second)
	}
	return limitWindow
}

// pause lets some time pass, unless ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	const immediate = false
	return wait.PollUntilContextCancel(ctx, d, immediate, func(context.Context) (bool, error) { return true, nil })
}

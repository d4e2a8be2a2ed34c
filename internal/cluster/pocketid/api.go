// Package pocketid keeps Pocket ID's groups, users and clients in step with a platform's, through its REST API.
//
// It keeps no record of its own. What croft made can be told from the object itself, a user by their ID and a client by
// its description, so a run that was cut short is finished by the next.
package pocketid

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// An API is one Pocket ID's.
type API struct {
	URL, Key string
	HTTP     *http.Client
}

const (
	attempts = 5
	maxDelay = 30 * time.Second
)

// call sends in and decodes the answer into out. Either may be nil.
func (a API) call(ctx context.Context, method, path string, in, out any) error {
	return a.explain(ctx, a.send(ctx, method, path, in, out))
}

// send is [API.call] with Pocket ID's refusal as it is. It waits as long as the rate limiter asks.
func (a API) send(ctx context.Context, method, path string, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	for attempt := 1; ; attempt++ {
		request, err := http.NewRequestWithContext(ctx, method, a.URL+"/api"+path, bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("X-API-Key", a.Key)
		response, err := a.HTTP.Do(request)
		if err != nil {
			return err
		}
		if err := decode(response, out); response.StatusCode != http.StatusTooManyRequests || attempt == attempts {
			return err
		}
		seconds, err := strconv.Atoi(response.Header.Get("Retry-After"))
		if err != nil {
			seconds = 1
		}
		select {
		case <-time.After(min(time.Duration(seconds)*time.Second, maxDelay)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func decode(response *http.Response, out any) error {
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		refusal := &refusalError{status: response.StatusCode}
		_ = json.NewDecoder(response.Body).Decode(refusal) // not every refusal has more to say
		return refusal
	}
	if out == nil {
		out = new(json.RawMessage) // reading to the end keeps the connection open
	}
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(out)
}

// list returns every page of a list. A page past the end repeats the last, so only the count can tell where to stop.
func list[T any](ctx context.Context, a API, path string) (all []T, err error) {
	for number := 1; ; number++ {
		var page struct {
			Data       []T
			Pagination struct{ TotalPages int }
		}
		// Unsorted, the pages could overlap.
		query := fmt.Sprintf("?pagination[page]=%d&pagination[limit]=100&sort[column]=createdAt&sort[direction]=asc",
			number)
		if err := a.call(ctx, http.MethodGet, path+query, nil, &page); err != nil {
			return nil, err
		}
		if all = append(all, page.Data...); number >= page.Pagination.TotalPages {
			return all, nil
		}
	}
}

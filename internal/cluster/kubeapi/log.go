package kubeapi

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A Container names one container of a pod.
type Container struct {
	Namespace, Pod, Name string
}

// ReadLog calls each with the lines of a container's log. query holds the API's options, such as follow and tailLines.
func (c *Client) ReadLog(
	ctx context.Context, container Container, query url.Values, each func(when time.Time, text string) error,
) error {
	at := fmt.Sprintf("%s/%s/log?timestamps=true&container=%s&%s",
		Pods(container.Namespace), container.Pod, container.Name, query.Encode())
	body, err := c.open(ctx, http.MethodGet, at, "", nil)
	if err != nil {
		return err
	}
	defer body.Close()
	scanner := bufio.NewScanner(body)
	scanner.Buffer(nil, 16<<20)
	for scanner.Scan() {
		stamp, text, _ := strings.Cut(scanner.Text(), " ")
		when, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			text = scanner.Text() // the kubelet's own complaint
		}
		if err := each(when, text); err != nil {
			return err
		}
	}
	return scanner.Err()
}

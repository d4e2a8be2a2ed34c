//go:build full

package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/e2e/fluentbit"
)

// A shipper carries each node's logs through Fluent Bit's stand-in to the store.
type shipper struct {
	*Lab
	// shipped holds how much of each file the store has.
	shipped map[string]int64
}

func (s shipper) ship(ctx context.Context) error {
	const collectors = "/api/v1/namespaces/log-collector/pods?fieldSelector=status.phase=Running"
	pods, err := List[corev1.Pod](ctx, s.Lab, collectors)
	if len(pods) == 0 {
		return err
	}
	release, err := Get[struct {
		Spec struct{ Values fluentbit.Values }
	}](ctx, s.Lab, helmAPI+"/namespaces/log-collector/helmreleases/fluent-bit")
	if err != nil {
		return err
	}
	filter, err := fluentbit.New(release.Spec.Values)
	if err != nil {
		return err
	}
	defer filter.Close()
	for _, pod := range pods {
		err = errors.Join(err, s.shipNode(ctx, pod, filter))
	}
	return err
}

func (s shipper) shipNode(ctx context.Context, pod corev1.Pod, filter *fluentbit.Filter) error {
	files, _ := filepath.Glob(filepath.Join(s.dir, pod.Spec.NodeName, "var/log/pods/*/*/*.log")) // the pattern is valid
	var batch bytes.Buffer
	read := map[string]int64{}
	for _, file := range files {
		names := strings.Split(filepath.Base(filepath.Dir(filepath.Dir(file))), "_")
		origin := fluentbit.Origin{
			Node: pod.Spec.NodeName, Namespace: names[0], Pod: names[1], Container: filepath.Base(filepath.Dir(file)),
		}
		records, covered, err := filter.Encode(origin, unread(file, s.shipped[file]))
		if err != nil {
			return err
		}
		batch.Write(records)
		read[file] = int64(covered)
	}
	if batch.Len() == 0 {
		return nil
	}
	client, err := s.PodClient(pod)
	if err != nil {
		return err
	}
	store := "http://" + filter.Address() + filter.URI()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, store, &batch)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the store answers %s", response.Status)
	}
	for file, size := range read {
		s.shipped[file] += size
	}
	return nil
}

// unread returns the whole lines of a file from an offset on. A file that has just gone has none.
func unread(name string, offset int64) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, offset, 16<<20))
	return string(text[:bytes.LastIndexByte(text, '\n')+1])
}

package helm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"sigs.k8s.io/yaml"
)

// withValuesFiles returns the chart as source-controller packs it. Passing the files to helm would not do, since what
// they leave out of values.yaml has to be gone.
func (c *Client) withValuesFiles(chart *Chart, request Request) (*Chart, error) {
	if len(request.ValuesFiles) == 0 {
		return chart, nil
	}
	content, err := c.open(chart)
	if err != nil {
		return nil, err
	}
	merged := map[string]any{}
	for _, name := range request.ValuesFiles {
		text, found := content[fromTop(name)]
		if chart.checkout != nil {
			text, err = readPlain(chart.checkout, fromTop(name))
			if found = err == nil; !found && !errors.Is(err, fs.ErrNotExist) {
				return nil, errors.New(tidy(err.Error()))
			}
		}
		if !found && !request.IgnoreMissingValuesFiles {
			return nil, &RefusalError{Message: tidy(fmt.Sprintf("there is no values file %q", name)), ValuesFile: name}
		}
		var values map[string]any
		if yaml.Unmarshal(text, &values) != nil {
			return nil, &RefusalError{
				Message: tidy(fmt.Sprintf("the values file %q is not a map", name)), ValuesFile: name,
			}
		}
		merge(merged, values)
	}
	if content["values.yaml"], err = json.Marshal(merged); err != nil {
		return nil, err
	}
	hash := hashOf(chart.archive, checksum(content["values.yaml"]))
	r, err := c.storeOnce(hash, func() (files, error) { return content, nil })
	if err != nil {
		return nil, err
	}
	return r.chart(), nil
}

// merge merges maps deeply, and replaces all else.
func merge(into, from map[string]any) {
	for key, value := range from {
		earlier, wasMap := into[key].(map[string]any)
		if later, isMap := value.(map[string]any); wasMap && isMap {
			merge(earlier, later)
		} else {
			into[key] = value
		}
	}
}

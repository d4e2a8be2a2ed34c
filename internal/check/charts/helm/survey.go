package helm

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Survey is what a chart's text tells before it is rendered. It covers subcharts, even those that are turned off.
type Survey struct {
	// Asks lists the API versions that the templates may ask the cluster about, as GROUP/VERSION or GROUP/VERSION/KIND.
	// The kind may be %s, for any. With AsksAny they also ask about some that they do not spell out.
	Asks    []string
	AsksAny bool
	// LooksUp is set if a template reads objects from the cluster.
	LooksUp bool
	// HasCRDs is set if the chart may bring CRDs, and CRDsFirst if some are applied before anything is rendered.
	HasCRDs, CRDsFirst bool
	// HasChoices is set if what a values schema demands of one value may depend on another.
	HasChoices bool

	templates files
}

// Survey reads a chart.
func (c *Client) Survey(chart *Chart) (*Survey, error) {
	content, err := c.open(chart)
	if err != nil {
		return nil, err
	}
	s := &Survey{templates: files{}}
	for name, text := range content {
		has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
		switch own := ownFile().FindStringSubmatch(name)[1]; {
		case own == "values.schema.json":
			s.HasChoices = s.HasChoices || has(`"oneOf"`) || has(`"anyOf"`) || has(`"if"`)
		case strings.HasPrefix(own, "crds/"):
			s.HasCRDs, s.CRDsFirst = true, true
		case has("kind: CustomResourceDefinition") && !has("APIVersions"):
			s.HasCRDs = true
		case strings.HasPrefix(own, "templates/"):
			s.templates[name] = text
			s.HasCRDs = s.HasCRDs || has("kind: CustomResourceDefinition")
			s.LooksUp = s.LooksUp || LooksUp(text)
		}
	}
	s.findQuestions()
	return s, nil
}

// LooksUp reports whether a template's text calls lookup.
func LooksUp(text []byte) bool {
	return bytes.Contains(text, []byte("lookup")) && regexp.MustCompile(`lookup\s+["$.(]`).Match(text)
}

func (s *Survey) findQuestions() {
	const question = "Capabilities.APIVersions"
	spelt := regexp.MustCompile(question + `\.Has (?:"|\(printf "[a-z0-9.-]+/v\d\w*/%s")`)
	asks := false
	for _, text := range s.templates {
		if count := bytes.Count(text, []byte(question)); count > 0 {
			asks, s.AsksAny = true, s.AsksAny || count > len(spelt.FindAllIndex(text, -1))
		}
	}
	if !asks {
		return
	}
	version := regexp.MustCompile(`"([a-z0-9.-]+/v\d\w*(?:/\w+|/%s)?|v1/\w+)"`)
	for _, text := range s.templates {
		for _, match := range version.FindAllSubmatch(text, -1) {
			s.Asks = append(s.Asks, string(match[1]))
		}
	}
	slices.Sort(s.Asks)
	s.Asks = slices.Compact(s.Asks)
}

// Before returns the text that may have run when a template failed at FILE:LINE: the file up to there, and all that it
// includes.
func (s *Survey) Before(failure string) []byte {
	file, number, _ := strings.Cut(failure, ":")
	last, _ := strconv.Atoi(number) // without a line, the whole file counts
	named := map[string][]byte{}
	definition := regexp.MustCompile(`^\s+"([^"]+)"`)
	var text []byte
	for name, content := range s.templates {
		// A subchart's folder in the archive need not have the name that helm gives it.
		base := path.Base(name)
		named[base] = slices.Concat(named[base], content)
		if lines := bytes.SplitAfter(content, []byte("\n")); base == path.Base(file) {
			if last > 0 && last < len(lines) {
				lines = lines[:last]
			}
			text = append(text, bytes.Join(lines, nil)...)
		}
		var current string
		for part := range bytes.SplitSeq(content, []byte("define")) {
			if match := definition.FindSubmatch(part); match != nil {
				current = string(match[1])
			}
			named[current] = append(named[current], part...)
		}
	}
	delete(named, "")
	quotedWord := regexp.MustCompile(`"(?:[^"\s]*/)?([^"\s/]+)"`)
	for done := 0; done < len(text); {
		matches := quotedWord.FindAllSubmatch(text[done:], -1)
		done = len(text)
		for _, match := range matches {
			for _, name := range []string{string(match[1]), strings.Trim(string(match[0]), `"`)} {
				text = append(text, named[name]...)
				delete(named, name)
			}
		}
	}
	return text
}

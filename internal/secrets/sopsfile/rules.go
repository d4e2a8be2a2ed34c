package sopsfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/textfile"
)

// rules is the file that tells the sops command whom to encrypt to. The user may have added to it, so it is edited as
// text, at the places that the parser gives, and all else keeps its layout and its comments.
type rules struct {
	text     string
	creation []creationRule
}

// A creationRule names its age recipients in a list or in text with commas, either of them perhaps through an alias.
type creationRule struct {
	PathRegex string     `yaml:"path_regex"`
	Age       yaml.Node  `yaml:"age"`
	KeyGroups []keyGroup `yaml:"key_groups"`
}

type keyGroup struct {
	Age   yaml.Node  `yaml:"age"`
	Merge []keyGroup `yaml:"merge"`
}

// A mention is a recipient in the rules, and the node that holds it or is an alias for it.
type mention struct {
	recipient string
	node      *yaml.Node
	// list is the one that the node is an item of, if any.
	list *yaml.Node
}

// readRules returns empty rules if there is no such file.
func (f Folder) readRules() (rules, error) {
	text, err := textfile.Load(filepath.Join(f.Dir, RulesName), textfile.MiB)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return rules{}, err
	}
	r, err := parseRules(text)
	if err != nil {
		return rules{}, fmt.Errorf("%s: %w; correct it, and after a merge keep the lines of both sides", RulesName, err)
	}
	return r, nil
}

func parseRules(text string) (rules, error) {
	var document struct {
		Creation []creationRule `yaml:"creation_rules"`
	}
	err := yaml.Unmarshal([]byte(text), &document)
	return rules{text, document.Creation}, err
}

// ruledForSecrets returns whom the rules would encrypt the secrets file to.
func (f Folder) ruledForSecrets() ([]string, error) {
	r, err := f.readRules()
	if at := r.ruleForSecrets(); at >= 0 {
		return r.creation[at].recipients(), nil
	}
	return nil, err
}

// ruleForSecrets returns the index of the rule that the sops command applies to the secrets file, or -1.
func (r rules) ruleForSecrets() int {
	return slices.IndexFunc(r.creation, func(rule creationRule) bool {
		matches, _ := regexp.MatchString(rule.PathRegex, FileName)
		return matches
	})
}

func (r rules) allMentions() (all []mention) {
	for _, rule := range r.creation {
		all = append(all, rule.mentions()...)
	}
	return all
}

func (r rules) allRecipients() []string { return recipientsIn(r.allMentions()) }

func (c creationRule) recipients() []string { return recipientsIn(c.mentions()) }

func (c creationRule) mentions() []mention { return keyGroup{c.Age, c.KeyGroups}.mentions() }

func (g keyGroup) mentions() []mention {
	all := mentionsIn(&g.Age, nil)
	for _, merged := range g.Merge {
		all = append(all, merged.mentions()...)
	}
	return all
}

func mentionsIn(node, list *yaml.Node) (all []mention) {
	target := cmp.Or(node.Alias, node)
	if target.Kind == yaml.SequenceNode && list == nil {
		for _, item := range target.Content {
			all = append(all, mentionsIn(item, target)...)
		}
		return all
	}
	// An item that is an alias for one recipient can be edited where it stands, and any other only at its anchor.
	if list == nil || strings.Contains(target.Value, ",") {
		node, list = target, nil
	}
	for recipient := range strings.SplitSeq(target.Value, ",") {
		if recipient = strings.TrimSpace(recipient); recipient != "" {
			all = append(all, mention{recipient, node, list})
		}
	}
	return all
}

func recipientsIn(mentions []mention) (recipients []string) {
	for _, m := range mentions {
		recipients = append(recipients, m.recipient)
	}
	return recipients
}

// reviseRules brings the rules in step with the secrets file and the newcomer, or writes them if there are none.
func (f Folder) reviseRules(file *document, newcomer string) ([]replacement, error) {
	before, err := f.readRules()
	if err != nil {
		return nil, err
	}
	if before.text == "" {
		content, err := starterRules(file)
		return []replacement{{path: RulesName, after: content}}, err
	}
	after, err := before.withoutFormerKeys(file)
	if err != nil {
		return nil, fmt.Errorf("croft cannot take a recipient out of %s as it is written; "+
			"take the operator's out by hand, and run the command again", RulesName)
	}
	if after, err = after.with(newcomer, file.cluster); err != nil {
		return nil, fmt.Errorf("croft cannot add to %s as it is written; list the recipient by hand in the rule "+
			"for %s and in each that has the cluster's, and run the command again", RulesName, FileName)
	}
	if after.text == before.text {
		return nil, nil
	}
	return []replacement{{path: RulesName, after: []byte(after.text)}}, nil
}

var errUneditable = errors.New("the rules cannot be edited")

func (r rules) withoutFormerKeys(file *document) (rules, error) {
	text := r.text
	for _, former := range file.formerClusters() {
		text = strings.ReplaceAll(text, former, file.cluster)
	}
	for {
		r, err := parseRules(text)
		if err != nil {
			return rules{}, err
		}
		mentions := slices.DeleteFunc(r.allMentions(), func(m mention) bool { return !file.isFormer(m.recipient) })
		if len(mentions) == 0 {
			return r, nil
		}
		// An anchor has to outlast its aliases, which come after it.
		last := slices.MaxFunc(mentions, func(a, b mention) int { return r.offset(a.node) - r.offset(b.node) })
		if text, err = r.cut(last); err != nil {
			return rules{}, err
		}
	}
}

// with lists a newcomer, unless that is "", in the rule for the secrets file and in each that has the cluster.
func (r rules) with(newcomer, cluster string) (rules, error) {
	for i := range r.creation {
		mentions := r.creation[i].mentions()
		recipients := recipientsIn(mentions)
		isForOperators := i == r.ruleForSecrets() || slices.Contains(recipients, cluster)
		if newcomer == "" || !isForOperators || slices.Contains(recipients, newcomer) {
			continue
		}
		if len(mentions) == 0 {
			return rules{}, errUneditable
		}
		neighbour := mentions[0]
		for _, m := range mentions {
			if m.recipient != cluster {
				neighbour = m
			}
		}
		text, err := r.insertAfter(neighbour, newcomer)
		if err != nil {
			return rules{}, err
		}
		if r, err = parseRules(text); err != nil || !slices.Contains(r.creation[i].recipients(), newcomer) {
			return rules{}, errUneditable
		}
	}
	return r, nil
}

// offset returns where a node starts in the text.
func (r rules) offset(node *yaml.Node) int {
	line, column := 0, 0
	for at, character := range r.text {
		if line+1 == node.Line && column+1 == node.Column {
			return at
		}
		line, column = textfile.Advance(line, column, string(character))
	}
	return len(r.text)
}

// span returns where a mention is written, with any quotes that enclose it alone if it is an item of a list.
func (r rules) span(m mention) (start, end int, err error) {
	written := m.recipient
	if m.node.Kind == yaml.AliasNode {
		written = "*" + m.node.Value
	}
	start = r.offset(m.node)
	distance := strings.Index(r.text[start:], written)
	if distance < 0 {
		return 0, 0, errUneditable
	}
	start, end = start+distance, start+distance+len(written)
	if isQuoted := m.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0; isQuoted && m.list != nil {
		return start - 1, end + 1, nil
	}
	return start, end, nil
}

// lines widens the span of a mention to whole lines, from the start of its node.
func (r rules) lines(m mention, end int) (int, int) {
	rest, _, _ := strings.Cut(r.text[end:], "\n")
	return strings.LastIndex(r.text[:r.offset(m.node)], "\n") + 1, min(end+len(rest)+1, len(r.text))
}

func (m mention) hasOwnLine() bool { return m.list != nil && m.list.Style&yaml.FlowStyle == 0 }

var (
	commaAfter  = regexp.MustCompile(`^\s*,\s*`)
	commaBefore = regexp.MustCompile(`,\s*$`)
)

// cut returns the text without a mention. A comment on its own line goes with it.
func (r rules) cut(m mention) (string, error) {
	start, end, err := r.span(m)
	if err != nil {
		return "", err
	}
	if m.hasOwnLine() {
		start, end = r.lines(m, end)
		return r.text[:start] + r.text[end:], nil
	}
	if m.list != nil {
		start = r.offset(m.node) // with its anchor
	}
	head, tail := r.text[:start], r.text[end:]
	if commaAfter.MatchString(tail) {
		return head + commaAfter.ReplaceAllString(tail, ""), nil
	}
	return commaBefore.ReplaceAllString(head, "") + tail, nil
}

// insertAfter returns the text with a recipient written as its neighbour is.
func (r rules) insertAfter(neighbour mention, recipient string) (string, error) {
	_, end, err := r.span(neighbour)
	if err != nil {
		return "", err
	}
	if !neighbour.hasOwnLine() {
		return r.text[:end] + ", " + recipient + r.text[end:], nil
	}
	start, end := r.lines(neighbour, end)
	dash := r.text[start:r.offset(neighbour.node)]
	return strings.TrimSuffix(r.text[:end], "\n") + "\n" + dash + recipient + "\n" + r.text[end:], nil
}

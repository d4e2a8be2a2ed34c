package programs

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

const oauth2ProxyPrefix = "OAUTH2_PROXY_"

// An optionForm is a way to give oauth2-proxy an option. A later form overrides an earlier one.
type optionForm int

const (
	asKey optionForm = iota
	asVariable
	asFlag
)

// A proxyOption is one mention of an option, under the name that is written.
type proxyOption struct {
	form   optionForm
	name   string
	values []string
	at     fluxbuild.Value
}

// flag returns the option's name as a flag, and whether oauth2-proxy knows it in this form.
func (o proxyOption) flag() (string, bool) {
	if o.form == asFlag {
		_, known := oauth2ProxyKeys[o.name]
		return o.name, known
	}
	flag, known := oauth2ProxyFlags[strings.ToLower(strings.TrimPrefix(o.name, oauth2ProxyPrefix))]
	return flag, known
}

// An oauth2Proxy is all that one container is told.
type oauth2Proxy struct {
	*model.Process
	options []proxyOption
	// envKnown and fileKnown are set if no other variable, or no other key, can be there.
	envKnown, fileKnown bool
	// alpha is set if a YAML file takes over the providers and upstreams, and may read any variable.
	alpha bool
}

func oauth2ProxyOf(p *check.Pass, c *model.Process) *oauth2Proxy {
	env := p.Environment(c)
	proxy := &oauth2Proxy{Process: c, envKnown: env.Complete, fileKnown: true}
	for _, name := range slices.Sorted(maps.Keys(env.Variables)) {
		if entry := env.Variables[name]; strings.HasPrefix(name, oauth2ProxyPrefix) && model.LiteralIn(name) {
			values := []string{textOrUnread(entry.Value)}
			proxy.options = append(proxy.options, proxyOption{asVariable, name, values, entry.At})
		}
	}
	if name := c.Values.Get("config", "cookieName"); name.Text() != "" {
		proxy.options = append(proxy.options, proxyOption{asFlag, "cookie-name", []string{name.Text()}, name})
	}
	for _, name := range c.Values.Get("extraArgs").Keys() {
		value := c.Values.Get("extraArgs", name)
		name, _, _ = strings.Cut(name, "=")
		proxy.options = append(proxy.options, proxyOption{asFlag, name, []string{textOrUnread(value)}, value})
	}
	proxy.addArguments(c.Arguments())

	switch file, existing := proxy.setting("config"), c.Values.Get("config", "existingConfig"); {
	case file.set():
		proxy.addFile(p.FilesOf(c).Files[path.Join("/", file.text())].Text)
	case existing.Text() != "":
		data, _ := p.DataOf(c, model.RefTo("ConfigMap", existing))
		proxy.addFile(data["oauth2_proxy.cfg"])
	case c.Values.Get("config", "configFile").Text() != "":
		proxy.addFile(c.Values.Get("config", "configFile"))
	default:
		for _, upstream := range c.Values.Get("config", "upstreams").Items() {
			proxy.options = append(proxy.options, proxyOption{asKey, "upstreams", []string{upstream.Text()}, upstream})
		}
	}
	proxy.alpha = proxy.setting("alpha-config").set() || c.Values.Get("alphaConfig", "enabled").True()
	return proxy
}

// textOrUnread returns a scalar's text, or else one that is not [literal].
func textOrUnread(v fluxbuild.Value) string {
	if !v.Exists() || v.Type() == fluxbuild.List || v.Type() == fluxbuild.Map {
		return "$"
	}
	return v.Text()
}

func (o *oauth2Proxy) addArguments(arguments []fluxbuild.Value) {
	for i, argument := range arguments {
		name, value, joined := strings.Cut(argument.Text(), "=")
		name, isFlag := strings.CutPrefix(name, "--")
		if !isFlag || !model.LiteralIn(name) {
			// It may become any flag, unless it is the value of the one before.
			mayBeFlag := isFlag || i == 0 || strings.Contains(arguments[i-1].Text(), "=")
			if !model.LiteralIn(name) && mayBeFlag {
				o.envKnown = false
			}
			continue
		}
		if !joined {
			value = "true"
			if i+1 < len(arguments) && !strings.HasPrefix(arguments[i+1].Text(), "--") {
				value = arguments[i+1].Text()
			}
		}
		o.options = append(o.options, proxyOption{asFlag, name, []string{value}, argument})
	}
}

const tomlStringPattern = `"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`

var (
	tomlEntry = regexp.MustCompile(`(?m)^[ \t]*"?([\w-]+)"?[ \t]*=[ \t]*(` + tomlStringPattern +
		`|\[(?:` + tomlStringPattern + `|#.*|[^\]"'#])*\]|[^\n#]*)`)
	tomlWord = regexp.MustCompile(tomlStringPattern + `|#.*|[^\s,\[\]#]+`)
)

// addFile reads the config file, which is TOML without tables.
func (o *oauth2Proxy) addFile(file fluxbuild.Value) {
	text := file.Text()
	rest := tomlEntry.ReplaceAllString(text, "")
	o.fileKnown = file.Exists() && fluxbuild.Known(rest) && !strings.Contains(rest, "{{")
	for _, match := range tomlEntry.FindAllStringSubmatchIndex(text, -1) {
		option := proxyOption{form: asKey, name: text[match[2]:match[3]], at: file.At(match[2])}
		for _, word := range tomlWord.FindAllString(text[match[4]:match[5]], -1) {
			if !strings.HasPrefix(word, "#") {
				option.values = append(option.values, strings.Trim(word, `"'`))
			}
		}
		o.options = append(o.options, option)
	}
}

// A proxySetting is the mentions of an option that take effect.
type proxySetting []proxyOption

func (o *oauth2Proxy) setting(flag string) proxySetting {
	var setting proxySetting
	for _, option := range o.options {
		// An empty variable counts as unset.
		name, known := option.flag()
		unset := option.form == asVariable && option.values[0] == ""
		if !known || name != flag || unset {
			continue
		}
		if len(setting) == 0 || option.form > setting[0].form {
			setting = proxySetting{option}
		} else if option.form == setting[0].form {
			setting = append(setting, option)
		}
	}
	return setting
}

func (s proxySetting) set() bool { return len(s) > 0 }

func (s proxySetting) at() fluxbuild.Value { return s[len(s)-1].at }

// text returns the value of an option that takes one.
func (s proxySetting) text() string {
	if !s.set() {
		return ""
	}
	return strings.Join(s[len(s)-1].values, ",")
}

// list returns the values of an option that takes many.
func (s proxySetting) list() []string {
	var list []string
	for _, option := range s {
		isSeparator := func(r rune) bool { return strings.ContainsRune(`, "`, r) }
		list = append(list, strings.FieldsFunc(strings.Join(option.values, ","), isSeparator)...)
	}
	return list
}

// sure reports whether nothing unseen can override a setting, or supply one that is not set.
func (o *oauth2Proxy) sure(s proxySetting) bool {
	if !s.set() {
		return o.envKnown && o.fileKnown
	}
	return o.envKnown || !o.Partial && s[0].form > asKey
}

package installers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/words"
)

// A pattern is a regular expression that is tried only on a line with one of some parts, which is much quicker. Both
// are for lower case.
type pattern struct {
	parts      []string
	expression *regexp.Regexp
}

func newPattern(parts, expression string) pattern {
	return pattern{strings.Fields(parts), regexp.MustCompile(expression)}
}

func (p pattern) fits(lower string) bool {
	return containsAny(lower, p.parts) && p.expression.MatchString(lower)
}

// options fits what may stand between a program and its command: nothing, or what starts like a flag or a variable.
// That tells a command from a sentence. The program may be in a variable, or in a list of strings.
const options = `(?:\.exe)?[)}"',\s]+(?:[-${].*[\s"'])?`

// acts are the commands and the settings that install something.
var acts = []pattern{
	newPattern("apply create replace deploy",
		`(?:kubectl|kubecolor|\b(?:oc|k|kc|flux|tk|timoni(?: bundle)?))`+options+
			`(?:apply|create|replace)\b|\bkapp`+options+`deploy\b`),
	newPattern("apply", `apply\s(?:.*\s)?(?:-f|-k|--filename|--server-side)\b`),
	newPattern("helm", `helm(?:file)?`+options+`(?:install|upgrade|template|sync|apply|show crds)\b`),
	// Programs that install themselves or their add-ons.
	newPattern("install enable",
		`(?:ctl|cilium|linkerd|velero|arkade|microk8s|addons|operator-sdk)\s+(?:x\s+)?(?:install|enable)\b`),
	// Helmfile, Helmsman and Talos.
	newPattern("releases helmrepos manifests", `^(?:releases|helmrepos):|(?:extra|inline)_?manifests`),
	newPattern("resource module", `^\s*(?:resource\s+"(?:helm|kubectl|kubernetes|kustomization)_|module\s+")`),
	// The add-ons of clouds, and AWS's CDK.
	newPattern("addon addhelmchart", `"aws_eks_addon"|\b(?:create[ -]addon|enable-addons)\b|\baddhelmchart\(`),
	// Ansible and Pulumi.
	newPattern("kubernetes k8s helm",
		`(?:kubernetes\.core|community\.kubernetes)\.(?:k8s|helm)\b|^[\s-]+(?:k8s|helm):$|pulumi[/_-]kubernetes`),
	// What k3s, RKE2 and k0s apply as they start.
	newPattern("manifests cattle k3s", `/(?:server|k0s)/manifests|helm\.cattle\.io|services\.k3s\b`),
}

// quotation fits a command that a sentence quotes.
var quotation = regexp.MustCompile("\\w:? `[^`]*`")

// releaseStatus fits what Flux prints of a release, which a README may show.
var releaseStatus = newPattern("succeeded failed", `\bhelm (?:install|upgrade) (?:succeeded|failed)\b`)

func isAct(line string) bool {
	lower := strings.ToLower(line)
	if releaseStatus.fits(lower) {
		lower = releaseStatus.expression.ReplaceAllString(lower, "")
	}
	if strings.Contains(lower, " `") {
		lower = quotation.ReplaceAllString(lower, "")
	}
	return slices.ContainsFunc(acts, func(p pattern) bool { return p.fits(lower) }) && !endsInChecker(lower)
}

// schemaConverters make JSON schemas of CRDs.
var schemaConverters = []string{"openapi2jsonschema", "crd-extractor"}

// checker fits the end of a pipeline whose last program only judges what it is given.
var checker = newPattern("|", `\|[^|]*\b(?:kubeconform|kubeval|kube-score|kube-linter|conftest|pluto|polaris|trivy|`+
	`yamllint|`+strings.Join(schemaConverters, "|")+`)\b[^|]*$`)

// endsInChecker reports whether a line, in lower case, is one pipeline that only checks what it fetches or renders.
func endsInChecker(lower string) bool {
	return checker.fits(lower) && !feeds.fits(lower) && !containsAny(lower, []string{"&&", ";", "||", "tee "})
}

var (
	looks = newPattern("kubectl flux helm stern cmctl",
		`\b(?:kubectl|flux|helm|cmctl)\s(?:.*\s)?(?:get|describe|logs|wait|rollout|exec|delete|annotate|label|`+
			`port-forward|scale|status|check|list|uninstall|reconcile|suspend|resume|bootstrap|diff)(?:\s|$)`)
	says = newPattern("echo printf log desc summary msg",
		`^[\s@-]*(?:(?:echo|printf|log)\s[^|>]*$|(?:desc|description|summary|msg)\s*[:=])`)
)

// onlyLooks reports whether a line of an installer only prints something, or works on what is already there.
func onlyLooks(line string) bool {
	return says.fits(strings.ToLower(line)) && !strings.Contains(line, "&&") || onlyHandles(line)
}

// onlyHandles reports whether a line is a command that checks, shows or removes what it names.
func onlyHandles(line string) bool {
	lower := strings.ToLower(line)
	return looks.fits(lower) && !isAct(line) || endsInChecker(lower)
}

// message fits a script's call that only tells its user something, and in which no command is run.
var message = regexp.MustCompile(`\b(?:fail|die|fatal|abort|error|warn|info|say)(?:\s+"(?:[^"$]|\$[^("])*")+`)

// usesProject fits the making of a Secret or the like, the applying of a key's file, the apiVersion of a custom
// resource, and an annotation.
var usesProject = newPattern("create / backup key",
	`\bcreate\s+(?:secret|namespace|ns|configmap|cm|job)\s|^[\s"-]*(?:apiversion|\w[\w-]*\.[\w.-]+/[\w-]+)"?\s*[:=]|`+
		`\sapply -f \S*\b(?:keys?|backup)\.ya?ml$`)

// installsNoProject reports whether a line at most prepares for a project that it names, or uses it.
func installsNoProject(line string) bool {
	lower := strings.ToLower(line)
	return usesProject.fits(lower) && !containsAny(lower, []string{"helm", "://", "&&", ";"})
}

var source = newPattern("chart :// github.com/",
	`chart(?:[_-]?(?:ref|name|url))?"?\s*[:=]|(?:oci|ext)://|`+
		`(?:://|github\.com/)\S*(?:\.ya?ml\b|\.tgz\b|\?ref=|//|/crds?\b)`)

// givesSource reports whether a line gives a chart, or the address of a manifest.
func givesSource(line string) bool {
	lower := strings.ToLower(line)
	isRemoteBase := strings.HasPrefix(strings.TrimLeft(lower, ` -"'`), "github.com/")
	return isRemoteBase || source.fits(lower) && !strings.Contains(lower, "$schema")
}

// addOnSwitch fits a variable that turns on an add-on, as Kubespray and Terraform's modules have them.
var addOnSwitch = newPattern("_enable enable_ install_",
	`^\s*(?:(?:enable|install)_\w+|\w+_enabled?)\s*[:=]\s*["']?(?:true|yes)\b`)

// startsSourceList reports whether a line is a key such as helm_charts, with its value on the lines below.
func startsSourceList(line string) bool {
	key := strings.TrimRight(line, " :=[({")
	if key == line || strings.ContainsAny(strings.TrimLeft(key, " \t-"), " /") {
		return false
	}
	return words.Has(key, "chart", "charts", "crds", "manifests", "addons", "releases")
}

var namespaceArgument = regexp.MustCompile(
	`(?:\s-n[\s=]+|--namespace[\s=]+|namespace"?\s*[:=]\s*|create\s+(?:namespace|ns)\s+)["']?([\w-]+)`)

// cutNamespaces takes the namespaces out of a line, since one is often named after a project that is installed later.
func cutNamespaces(line string) (rest, namespaces string) {
	line = strings.ToLower(line)
	if !containsAny(line, []string{" -n", "namespace", " ns "}) {
		return line, ""
	}
	done := 0
	for _, match := range namespaceArgument.FindAllStringSubmatchIndex(line, -1) {
		rest += line[done:match[0]] + " "
		namespaces += line[match[2]:match[3]] + " "
		done = match[1]
	}
	return rest + line[done:], namespaces
}

var variableNamespace = regexp.MustCompile(`create\s+(?:namespace|ns)\s+["']?[${]`)

// makesNamespacesOfFolders reports whether a script makes namespaces whose names it takes from a list of files.
func makesNamespacesOfFolders(text string) bool {
	return containsAny(text, []string{"basename", "*/", "find ", "(ls "}) && variableNamespace.MatchString(text)
}

// appliesCRDsOfReleases reports whether a script goes through Flux's files, and applies the CRDs of the charts in them.
func appliesCRDsOfReleases(text string) bool {
	return strings.Contains(text, "show crds") && containsAny(text, []string{" apply ", " create "}) &&
		containsAny(text, []string{".spec.chart", ".spec.url"}) && containsAny(text, []string{"*.y", "*/", "find "})
}

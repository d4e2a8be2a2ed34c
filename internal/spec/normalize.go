package spec

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/mod/module"
	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/suggest"
)

var notLabel = regexp.MustCompile(`[^a-z0-9]+`)

func repairLabel(text string) string {
	return strings.Trim(notLabel.ReplaceAllString(strings.ToLower(text), "-"), "-")
}

// normalizeCaption gives each accented letter one spelling, so that two names that look the same are the same.
func normalizeCaption(text string) (string, error) {
	breaksLine := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }
	if strings.TrimSpace(text) == "" || strings.ContainsFunc(text, breaksLine) {
		return "", errMisfit
	}
	return norm.NFC.String(text), nil
}

func normalizeTitle(text string) (string, error) {
	isSymbol := func(r rune) bool { return r > unicode.MaxASCII && !unicode.In(r, unicode.L, unicode.M, unicode.Nd) }
	if strings.ContainsFunc(text, isSymbol) {
		return "", errMisfit
	}
	return normalizeCaption(text)
}

// normalizeGroup refuses a slip that would leave someone locked out in a group of their own. A name with another first
// letter, such as "peers", is taken as meant.
func normalizeGroup(name string) (string, error) {
	meant, ok := suggest.Closest(name, []string{Administrators, Users})
	if ok && meant != name && strings.EqualFold(meant[:1], name[:1]) {
		return "", fmt.Errorf("%q is not one of the two groups that pass the login%s", name, didYouMean(meant))
	}
	return name, nil
}

var (
	domainProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true))
	numericEnding = regexp.MustCompile(`(^|\.)[0-9]*$`)
)

func normalizeDomain(text string) (string, error) {
	domain, err := domainProfile.ToASCII(strings.TrimSuffix(text, "."))
	if err != nil || numericEnding.MatchString(domain) {
		return "", errMisfit
	}
	return domain, nil
}

func normalizeAddress(text string) (string, error) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return "", errMisfit
	}
	address = address.Unmap()
	if address.IsUnspecified() {
		return "", errors.New("expected one of the node's own addresses, not the wildcard")
	}
	return address.String(), nil
}

// repairAddress takes off brackets, a prefix length or a zone.
func repairAddress(text string) string {
	address, _, _ := strings.Cut(strings.NewReplacer("[", "", "]", "/", "%", "/").Replace(text), "/")
	return address
}

func repairEmail(text string) string {
	user, domain, _ := strings.Cut(text, "@")
	domain, _ = normalizeDomain(domain) // with none, nothing fits
	return user + "@" + domain
}

func normalizeTarget(text string) (string, error) {
	if strings.Contains(text, "%{") {
		return "", errors.New(`vmagent would replace the %{NAME} in it; write "{" as %7B`)
	}
	return text, nil
}

func normalizeURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return "", errMisfit
	}
	return text, nil
}

// normalizePlainURL is for a URL that cannot refer to a secret, so that a password in it would be in the clear.
func normalizePlainURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil {
		return "", errMisfit
	}
	if _, ok := u.User.Password(); ok {
		return "", errors.New("must not hold a password")
	}
	// Not every client converts an accented host itself: ssh does not.
	if host := u.Hostname(); strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		ascii, err := normalizeDomain(host)
		if err != nil {
			return "", err
		}
		text = strings.Replace(text, host, ascii, 1)
	}
	return normalizeURL(text)
}

const scpPattern = `([\w.-]+@(?:[^\s/:@\[\]]+|\[[0-9A-Fa-f:.]+\])):/?([^\s/]\S*)`

var scpAddress = whole(scpPattern)

// normalizeGitURL rewrites git@host:path, which Flux does not take.
func normalizeGitURL(text string) (string, error) {
	return normalizePlainURL(scpAddress.ReplaceAllString(text, "ssh://$1/$2"))
}

func repairPath(text string) string {
	// A query or a host's user information may hold a token.
	mayHoldToken := strings.ContainsAny(text, "?:")
	if mayHoldToken || slices.Contains([]string{"", "true", "false"}, text) {
		return ""
	}
	return "/" + strings.TrimPrefix(text, "/")
}

func normalizePrefix(prefix string) (string, error) {
	if prefix == "/" {
		return "", errors.New(`"/" would open the whole app; write "login: none" instead`)
	}
	if path.Clean(prefix) != strings.TrimSuffix(prefix, "/") {
		return "", errors.New(`must not have "." or ".." as a segment`)
	}
	return prefix, nil
}

func normalizeAbsolute(text string) (string, error) {
	if path.Clean(text) == "/" || slices.Contains(strings.Split(text, "/"), "..") {
		return "", errMisfit
	}
	return path.Clean(text), nil
}

func normalizeRelative(text string) (string, error) {
	clean := path.Clean(text)
	if first, _, _ := strings.Cut(clean, "/"); first == "" || first == "." || first == ".." {
		return "", errMisfit
	}
	return clean, nil
}

func normalizeFileName(name string) (string, error) {
	if name != path.Clean(name) || name == "." || name == ".." {
		return "", errMisfit
	}
	return name, nil
}

func normalizeImage(image string) (string, error) {
	name := imagename.Split(image)
	switch {
	case name.Digest != "":
		return image, nil
	case name.Tag == "":
		return "", errors.New("has no tag; add an exact one, as in NAME:1.2.3, or a digest")
	}
	if _, err := normalizeVersion(name.Tag); err != nil {
		return "", err
	}
	return image, nil
}

func normalizeVersion(version string) (string, error) {
	if slices.Contains(strings.Split(version, "-"), "latest") && !strings.Contains(version, "@") {
		return "", errors.New(`"latest" changes under you; name an exact version or a digest`)
	}
	return version, nil
}

func normalizeGoPackage(text string) (string, error) {
	pkg, version, _ := strings.Cut(text, "@")
	if module.CheckImportPath(pkg) != nil || module.CanonicalVersion(version) != version {
		return "", errMisfit
	}
	return text, nil
}

func normalizePositive(amount string) (string, error) {
	if !strings.ContainsAny(amount, "123456789") {
		return "", errors.New("must be more than zero")
	}
	return amount, nil
}

var (
	looseBytes     = regexp.MustCompile(`^([0-9.]+) *([KMGTP])I?B?$`)
	looseRetention = regexp.MustCompile(`^([0-9]+) *([dwy])[a-z]*$`)
)

func repairBytes(text string) string {
	return looseBytes.ReplaceAllString(strings.ToUpper(text), "${1}${2}i")
}

func repairRetention(text string) string {
	return looseRetention.ReplaceAllString(strings.ToLower(text), "$1$2")
}

const domainExpiration = "[DOMAIN_EXPIRATION]"

var (
	conditionSubjects = []string{
		"[STATUS]", "[CONNECTED]", "[RESPONSE_TIME]", "[BODY]", "[IP]", "[CERTIFICATE_EXPIRATION]", domainExpiration,
	}
	conditionSubject = regexp.MustCompile(`\[[A-Za-z_]+\]`)
)

// normalizeCondition refuses a condition about nothing that Gatus measures, which it would compare as plain text.
func normalizeCondition(condition string) (string, error) {
	upper := strings.ToUpper(condition)
	if slices.ContainsFunc(conditionSubjects, func(subject string) bool { return strings.Contains(upper, subject) }) {
		return condition, nil
	}
	hint := suggest.Hint(conditionSubject.FindString(condition), conditionSubjects)
	return "", fmt.Errorf("tests nothing that Gatus measures%s", hint)
}

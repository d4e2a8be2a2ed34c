package compose

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	postgresScheme = regexp.MustCompile(`^(jdbc:|r2dbc:(pool:)?)?(postgres|postgresql|pgsql|psql|pg|ecto)(\+\w+)?$`)
	urlAfter       = regexp.MustCompile(`^(?::([^/?\s"';]*))?(?:/([^?\s"';&]*))?(\?[^\s"']*)?`)
	// connectionPair is in a query, or in a string such as "host=db user=app" or "Host=db;Username=app".
	connectionPair = regexp.MustCompile(
		`(?i)(?:^|[\s;?&:])(host|server|port|dbname|database|user|username|user id|uid|password|pwd)=([^\s;&]*)`)
	pairParts = map[string]part{
		"host": hostPart, "server": hostPart, "port": portPart, "dbname": namePart, "database": namePart,
		"user": userPart, "username": userPart, "user id": userPart, "uid": userPart,
		"password": passwordPart, "pwd": passwordPart,
	}
)

// partsBut lists those of a login that are not given.
func partsBut(given map[part]bool) (lacking []part) {
	for _, p := range []part{namePart, userPart, passwordPart} {
		if !given[p] {
			lacking = append(lacking, p)
		}
	}
	return lacking
}

// planMention returns the edit for one use of the server's name, and the parts that it leaves to other variables.
func (s *swap) planMention(t text, m mention) (_ edit, lacking []part, ok bool) {
	value, address := *t.value, s.ref(hostPart)+":"+s.ref(portPart)
	whole := span{0, len(value)}
	switch {
	case postgresScheme.MatchString(m.scheme):
		return s.planURL(value, m)
	case m.port == 5432:
		// A command only waits for the port, and needs no login.
		if t.variable != nil {
			lacking = partsBut(nil)
		}
		return edit{span{m.start, m.end + len(":5432")}, address}, lacking, true
	case t.variable == nil || m.port != 0:
		return edit{}, nil, false
	case m.span == whole:
		return edit{whole, s.ref(hostPart)}, partsBut(nil), true
	case m.start == 0 && isOneMark(strings.TrimPrefix(value[m.end:], ":")):
		return edit{whole, address}, partsBut(nil), true
	}
	replaced, found, ok := s.planPairs(value)
	return edit{whole, replaced}, partsBut(found), ok && found[hostPart]
}

func (s *swap) planURL(value string, m mention) (_ edit, lacking []part, ok bool) {
	before := urlBefore.FindStringSubmatch(value[max(0, m.start-maxContext):m.start])
	after := urlAfter.FindStringSubmatch(value[m.end:])
	scheme, user, password, port, name := before[1], before[2], before[3], after[1], after[2]
	query, inQuery, ok := s.planPairs(after[3])
	if !ok || !s.matches(portPart, port) || !s.matches(namePart, cmp.Or(name, user, s.values[namePart])) {
		return edit{}, nil, false
	}
	whole := span{m.start - len(before[0]), m.end + len(after[0])}
	rest := s.ref(hostPart) + ":" + s.ref(portPart) + "/" + s.ref(namePart) + query
	if user == "" {
		inQuery[namePart] = true
		return edit{whole, scheme + "://" + rest}, partsBut(inQuery), true
	}
	if !s.matches(userPart, user) || password != "" && !s.matches(passwordPart, password) {
		return edit{}, nil, false
	}
	// Some apps know only the scheme that they were given.
	isUsual := scheme == "postgresql" && query == "" ||
		hasWord("postgres postgresql", scheme) && query == "?sslmode=disable"
	if isUsual {
		return edit{whole, s.ref("url")}, nil, true
	}
	return edit{whole, scheme + "://" + s.ref(userPart) + ":" + s.ref(passwordPart) + "@" + rest}, nil, true
}

func (s *swap) planPairs(value string) (replaced string, found map[part]bool, ok bool) {
	found = map[part]bool{}
	var edits []edit
	for _, at := range connectionPair.FindAllStringSubmatchIndex(value, -1) {
		p := pairParts[strings.ToLower(value[at[2]:at[3]])]
		if found[p] || p != hostPart && !s.matches(p, value[at[4]:at[5]]) {
			return "", nil, false
		}
		found[p], edits = true, append(edits, edit{span{at[4], at[5]}, s.ref(p)})
	}
	return edited(value, edits), found, true
}

package pocketid

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/cluster/pocketid/fake"
	"github.com/croft/croft/internal/plan"
)

const (
	key         = "0123456789abcdef"
	firstSecret = "same-start-and-first"
)

// A site is a Pocket ID, and the line to it.
type site struct {
	*testing.T
	*fake.Server
	api API
	// writes counts the calls that change something. The answer to call number cut is lost.
	writes, cut int
}

func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, r)
	if r.Method != http.MethodGet {
		if s.writes++; s.writes == s.cut {
			return nil, errors.New("the line is cut")
		}
	}
	return recorder.Result(), nil
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{T: t, Server: fake.New("https://auth.example.com", key)}
	s.RequireEmail, s.api = false, API{URL: "http://pocket-id", Key: key, HTTP: &http.Client{Transport: s}}
	return s
}

func household() Directory {
	return Directory{
		Users: []plan.User{
			{Name: "admin", Email: "admin@example.com", Groups: []string{"administrators"}, Admin: true},
			{Name: "kim", Email: "kim@example.com", Groups: []string{"users", "family"}},
		},
		Clients: []Client{{
			ID: "photos", Name: "Photos", Secret: firstSecret, Home: "https://photos.example.com",
			Callbacks: []string{"https://photos.example.com/back", "app.photos:///back"}, Groups: []string{"family"},
		}},
	}
}

// sync also checks that nothing is out of step afterwards, and that another run changes nothing.
func (s *site) sync(want Directory) (reported []string) {
	s.Helper()
	if err := s.api.Sync(s.Context(), want, func(change string) { reported = append(reported, change) }); err != nil {
		s.Fatal(err)
	}
	before := s.writes
	s.equal("faults after a sync", s.compare(want), []string(nil))
	if err := s.api.Sync(s.Context(), want, func(string) {}); err != nil || s.writes != before {
		s.Errorf("a second sync made %d changes: %v", s.writes-before, err)
	}
	return reported
}

func (s *site) compare(want Directory) []string {
	s.Helper()
	before := s.writes
	faults, err := s.api.Compare(s.Context(), want)
	if err != nil || s.writes != before {
		s.Fatalf("comparing made %d changes: %v", s.writes-before, err)
	}
	return faults
}

func (s *site) equal(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *site) user(name string) *fake.User {
	return s.Users[slices.IndexFunc(s.Users, func(u *fake.User) bool { return u.Username == name })]
}

// outline describes what decides who can sign in to what.
func (s *site) outline() (lines []string) {
	names := func(groups []*fake.Group) (names []string) {
		for _, g := range groups {
			names = append(names, g.Name)
		}
		return set(names)
	}
	for _, u := range s.Users {
		if u.Email != nil {
			lines = append(lines, fmt.Sprintf("%s %s %v verified=%t admin=%t disabled=%t",
				u.Username, *u.Email, names(u.Groups), u.EmailVerified, u.IsAdmin, u.Disabled))
		}
	}
	for _, c := range s.Clients {
		words := []string{fmt.Sprintf("%s %v %v pkce=%t restricted=%t",
			c.ID, c.CallbackURLs, names(c.Groups), c.PKCEEnabled, c.IsGroupRestricted)}
		for _, secret := range c.Secrets {
			words = append(words, secret.Value)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

var provisioned = []string{
	"admin admin@example.com [administrators] verified=true admin=true disabled=false",
	"kim kim@example.com [family users] verified=true admin=false disabled=false",
	"photos [https://photos.example.com/back app.photos:///back] [family] pkce=true restricted=true " + firstSecret,
}

func TestAnEmptyPocketIDGetsGroupsUsersAndClients(t *testing.T) {
	s := newSite(t)
	s.equal("faults", s.compare(household())[3:], []string{
		"the user admin is missing", "the user kim is missing", "the client photos is missing",
	})
	s.equal("changes", s.sync(household()), []string{
		"created the group administrators", "created the group family", "created the group users",
		"created the user admin", "created the user kim", "created the client photos",
	})
	s.equal("the result", s.outline(), provisioned)

	again := newSite(t)
	again.sync(household())
	s.equal("kim's subject in a new database", again.user("kim").ID, s.user("kim").ID)
}

func TestARemovedUserIsDisabledUntilTheyReturn(t *testing.T) {
	s, without := newSite(t), household()
	s.sync(household())
	without.Users = without.Users[:1]
	s.equal("faults", s.compare(without), []string{"the user kim is no longer in croft.yaml"})
	s.sync(without)
	s.equal("kim is disabled", s.user("kim").Disabled, true)
	s.equal("changes", s.sync(household()), []string{"enabled the user kim"})
	s.equal("the result", s.outline(), provisioned)
}

// rearranged differs from the household in every way that needs more than one call.
func rearranged() Directory {
	d := household()
	d.Users = []plan.User{
		{
			Name: "lee", Email: "admin@example.com",
			Groups: []string{"administrators", strings.Repeat("g", 63)}, Admin: true,
		},
		{Name: "admin", Email: "kim@example.com"},
	}
	d.Clients[0].Secret, d.Clients[0].Groups = "same-start-and-second", []string{"users"}
	d.Clients[0].Callbacks = []string{"https://new.example.com/back"}
	d.Clients = append(d.Clients, Client{ID: "wiki", Name: "Wiki", Secret: firstSecret, Groups: []string{"users"}})
	return d
}

func TestASyncThatIsCutShortAnywhereIsFinishedByTheNext(t *testing.T) {
	for cut := 1; ; cut++ {
		s := newSite(t)
		s.sync(household())
		s.writes, s.cut = 0, cut
		err := s.api.Sync(t.Context(), rearranged(), func(string) {})
		if _, final := errors.AsType[*ConflictError](err); final {
			t.Fatal(err)
		}
		s.cut = 0
		s.sync(rearranged())
		s.equal(fmt.Sprint("the result after a cut at ", cut), s.outline(), []string{
			"admin kim@example.com [] verified=true admin=false disabled=false",
			"lee admin@example.com [administrators " + strings.Repeat("g", 63) +
				"] verified=true admin=true disabled=false",
			"photos [https://new.example.com/back] [users] pkce=true restricted=true same-start-and-second",
			"wiki [] [users] pkce=true restricted=true " + firstSecret,
		})
		s.equal("kim is disabled", s.user("kim").Disabled, true)
		if err == nil {
			s.equal("it was cut at least ten times", cut > 10, true)
			return
		}
	}
}

func TestEditsInPocketIDAreReportedAndUndone(t *testing.T) {
	for fault, edit := range map[string]func(*site){
		"the user kim has another name, address or role":   func(s *site) { s.user("kim").IsAdmin = true },
		"the user admin has another name, address or role": func(s *site) { s.user("admin").Username = "root" },
		"the user kim is in other groups":                  func(s *site) { s.user("kim").Groups = s.Groups },
		"the client photos has other settings":             func(s *site) { s.Clients[0].PKCEEnabled = false },
		"the client photos admits other groups":            func(s *site) { s.Clients[0].Groups = s.Groups },
		"the client photos has another secret": func(s *site) {
			for range 19 {
				s.Clients[0].Secrets = append(s.Clients[0].Secrets, fake.Secret{ID: fake.NewID(), Value: "other"})
			}
		},
	} {
		s := newSite(t)
		s.sync(household())
		edit(s)
		s.equal("faults", s.compare(household()), []string{fault})
		s.sync(household())
		s.equal("the result after "+fault, s.outline(), provisioned)
	}
}

func TestWhatCroftDoesNotDecideIsKept(t *testing.T) {
	s := newSite(t)
	s.sync(household())
	admin, photos := s.user("admin"), s.Clients[0]
	admin.FirstName, admin.LastName, admin.DisplayName, admin.Locale = "Ada", "King", "Ada K", new("fr")
	photos.LogoutCallbackURLs = []string{"https://a.example.com"}
	photos.RequiresReauthentication, photos.AccessTokenDurationMinutes = true, 5
	photos.RequiresPushedRequests, photos.RefreshTokenDurationMinutes = true, 90
	identities := []fake.FederatedIdentity{{Issuer: "https://ci.example.com", Subject: "deploy"}}
	photos.Credentials.FederatedIdentities = identities
	s.sync(rearranged())
	s.equal("the user's own", []string{admin.FirstName, admin.LastName, admin.DisplayName, *admin.Locale},
		[]string{"Ada", "King", "Ada K", "fr"})
	s.equal("the client's own",
		fmt.Sprint(photos.LogoutCallbackURLs, photos.RequiresReauthentication, photos.AccessTokenDurationMinutes),
		"[https://a.example.com] true 5")
	s.equal("its other own", fmt.Sprint(photos.RequiresPushedRequests, photos.RefreshTokenDurationMinutes), "true 90")
	s.equal("its federated identities", photos.Credentials.FederatedIdentities, identities)
}

func TestOnlyWhatCroftMadeIsRemoved(t *testing.T) {
	s := newSite(t)
	s.Groups = []*fake.Group{{ID: fake.NewID(), Name: "club"}}
	s.Users = []*fake.User{{
		ID:      fake.NewID(),
		Profile: fake.Profile{Username: "pat", Email: new("pat@example.com")},
		Groups:  slices.Clone(s.Groups),
	}}
	s.Clients = []*fake.Client{{ID: "nas", Secrets: []fake.Secret{{ID: fake.NewID(), Value: "theirs"}}}}
	theirs := s.outline()
	s.sync(household())
	s.equal("changes", s.sync(Directory{}), []string{
		"disabled the user admin", "disabled the user kim", "deleted the client photos",
	})
	isDisabled := func(line string) bool { return strings.HasSuffix(line, "disabled=true") }
	s.equal("what is left", slices.DeleteFunc(s.outline(), isDisabled), theirs)
}

func TestAConflictIsNamedAndHoldsUpNothingElse(t *testing.T) {
	s, want := newSite(t), household()
	s.Users = []*fake.User{{ID: fake.NewID(), Profile: fake.Profile{Username: "Kim", Email: new("other@example.com")}}}
	s.Clients = []*fake.Client{{ID: "photos", Secrets: []fake.Secret{{ID: fake.NewID(), Value: "theirs"}}}}
	theirs := s.outline()
	want.Users = append([]plan.User{
		{Name: "lee", Email: "lee@localhost"}, want.Users[0], {Name: "twin", Email: want.Users[0].Email},
	}, want.Users[1])
	conflict, ok := errors.AsType[*ConflictError](s.api.Sync(t.Context(), want, func(string) {}))
	if !ok {
		t.Fatal("there is no conflict")
	}
	s.equal("conflicts", conflict.Conflicts, []string{
		"the user lee is missing, and Pocket ID answers 400: Email is invalid",
		"the user twin is missing, and Pocket ID answers 409: Email is already in use",
		"the user kim has the name or address of Kim, whom croft did not make; " +
			"change either, in croft.yaml or in Pocket ID",
		"the client photos is one that croft did not make; delete it in Pocket ID, or rename the app",
	})
	s.equal("the result", s.outline(), []string{theirs[0], provisioned[0], theirs[1]})
}

func TestEveryPageIsReadOnce(t *testing.T) {
	// With the key's own user, the first fills two pages exactly.
	for _, count := range []int{199, 230} {
		s, want := newSite(t), Directory{}
		for i := range count {
			name := fmt.Sprint("n", i)
			want.Users = append(want.Users, plan.User{Name: name, Email: name + "@example.com", Groups: []string{name}})
			want.Clients = append(want.Clients, Client{ID: name, Name: name, Secret: firstSecret})
		}
		s.sync(want)
		s.equal("faults", len(s.compare(Directory{})), 2*count)
	}
}

func TestTheRateLimiterIsWaitedForButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newSite(t), time.Now()
		s.Limited, s.RetryAfter = 3, 7
		s.sync(household())
		s.equal("the wait", time.Since(began), 21*time.Second)

		s.Limited = 1000
		_, err := s.api.Compare(t.Context(), household())
		if err == nil || !strings.Contains(err.Error(), "429: Too many requests") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAWrongKeyIsExplainedAndNotShown(t *testing.T) {
	s := newSite(t)
	s.api.Key = "another-key-entirely"
	_, err := s.api.Compare(t.Context(), household())
	if err == nil || !strings.Contains(err.Error(), "refuses the API key") || strings.Contains(err.Error(), s.api.Key) {
		t.Errorf("got %v", err)
	}
}

func TestALinkSignsItsUserInOnceWhileItLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.sync(household())
		link := func() string {
			path, err := s.api.Link(t.Context(), "kim", 2*time.Hour)
			if err != nil {
				t.Fatal(err)
			}
			return path
		}
		opens := func(path string) string {
			var u user
			redeem := strings.Replace(path, "/lc/", "/one-time-access-token/", 1)
			_ = s.api.call(t.Context(), http.MethodPost, redeem, nil, &u) // a refusal names nobody
			return u.Username
		}
		early, late := link(), link()
		<-time.After(119 * time.Minute)
		s.equal("who it signs in", []string{opens(early), opens(early)}, []string{"kim", ""})
		<-time.After(2 * time.Minute)
		s.equal("who it signs in too late", opens(late), "")

		s.sync(Directory{})
		for _, name := range []string{"kim", "nobody"} {
			if _, err := s.api.Link(t.Context(), name, time.Hour); !errors.Is(err, ErrNoUser) {
				t.Errorf("a link for %s gives %v", name, err)
			}
		}
	})
}

func TestAClientsNameIsCutToWhatPocketIDTakes(t *testing.T) {
	s, want := newSite(t), household()
	want.Clients[0].Name = strings.Repeat("n", 63)
	s.sync(want)
	s.equal("the name", s.Clients[0].Name, strings.Repeat("n", 50))
}

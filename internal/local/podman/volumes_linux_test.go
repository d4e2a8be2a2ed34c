package podman

import (
	"slices"
	"testing"
)

func TestFilesFollowAChangedUserUnlessRootSharesTheVolume(t *testing.T) {
	root, web, job, other := User{0, 0}, User{33, 33}, User{1000, 1000}, User{1001, 1001}
	for name, test := range map[string]struct {
		last, present, gone []User
		heir                User
	}{
		"a user changes":          {[]User{other, web}, []User{other, job}, []User{web}, job},
		"a user leaves":           {[]User{other, web, job}, []User{other, job}, []User{web}, other},
		"root becomes a user":     {[]User{root, web}, []User{job, web}, []User{root}, job},
		"root may work as it":     {last: []User{root, web}, present: []User{root, job}},
		"root is not the first":   {last: []User{job, web, root}, present: []User{job, root}},
		"root comes in its place": {last: []User{job, web}, present: []User{job, root}},
	} {
		if gone, heir := succession(test.last, test.present); !slices.Equal(gone, test.gone) || heir != test.heir {
			t.Errorf("%s: the files of %v go to %v, want those of %v to %v", name, gone, heir, test.gone, test.heir)
		}
	}
}

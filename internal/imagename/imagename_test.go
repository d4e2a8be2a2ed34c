package imagename

import "testing"

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		image      string
		want       Name
		path, base string
	}{
		{"", Name{}, "", ""},
		{"nginx", Name{"nginx", "", ""}, "nginx", "nginx"},
		{"nginx:1.27", Name{"nginx", "1.27", ""}, "nginx", "nginx"},
		{"nginx@sha256:ab", Name{"nginx", "", "sha256:ab"}, "nginx", "nginx"},
		{"gitea/gitea:1@sha256:ab", Name{"gitea/gitea", "1", "sha256:ab"}, "gitea/gitea", "gitea"},
		{"ghcr.io/a/b:v2", Name{"ghcr.io/a/b", "v2", ""}, "a/b", "b"},
		{"registry:5000/app", Name{"registry:5000/app", "", ""}, "app", "app"},
		{"[::1]:5000/app:3", Name{"[::1]:5000/app", "3", ""}, "app", "app"},
		{"localhost/app:3", Name{"localhost/app", "3", ""}, "localhost/app", "app"},
		{"hub.${DOMAIN}/app:${TAG:=1}", Name{"hub.${DOMAIN}/app", "${TAG:=1}", ""}, "app", "app"},
	} {
		got := Split(c.image)
		if got != c.want {
			t.Errorf("Split(%q) = %#v, want %#v", c.image, got, c.want)
		}
		if got.String() != c.image {
			t.Errorf("%q is put together as %q", c.image, got)
		}
		if got.Path() != c.path || got.Base() != c.base {
			t.Errorf("%q has the path %q and the base %q, want %q and %q",
				c.image, got.Path(), got.Base(), c.path, c.base)
		}
	}
}

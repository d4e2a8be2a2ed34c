package imageversion

import (
	"strings"
	"testing"
)

func TestFloats(t *testing.T) {
	const floating = `nginx localhost:5000/app app:latest app:latest-1.2.3 app:1.2.3-latest nginx:stable nginx:alpine
		app:main nginx:alpine3.20 postgres:16 postgres:16-alpine postgres:9.6 postgres:16-alpine3.20 traefik:v2
		nginx:1.27 gitea:1-rootless gitea:1.22-nightly mariadb:11.4 home-assistant:2025.1 app:2025 pgvector:pg16
		wordpress:php8.2-apache postgis:16-3.4 postgresql:16-debian-12 app:2-beta app:v. app:-`
	const exact = `nginx:1.27.1 postgres:16.4 docker.io/library/postgres:16.4-alpine postgres:9.6.24 postgres:17rc1
		immich:v1.118.2 gitea:1.22.3-rootless sonarr:4.0.9.2332-ls250 app:1.2-ls45 home-assistant:2025.1.3
		minio:RELEASE.2024-09-13T20-26-02Z app:2024-09-13 app:20240913 debian:bookworm-20240904 web:stable-9646
		app:sha-3f2a1bc app:3f2a1bc app:1234567 app:99999999999999999999999.1 pgvector:0.7.4-pg16
		app:latest@sha256:0a app@sha256:0a`
	for images, want := range map[string]bool{floating: true, exact: false} {
		for image := range strings.FieldsSeq(images) {
			if Floats(image) != want {
				t.Errorf("Floats(%q) is not %t", image, want)
			}
		}
	}
}

// tagsOf holds tags as these programs' repositories have them.
var tagsOf = map[string]string{
	"postgres": `latest alpine 9.5.25 9.6 9.6.23 9.6.24 16 16-alpine 16.4 16.4-alpine 16.4-alpine3.20 16.4-bookworm
		16.9 16.9-alpine3.20 16.10 16.10-alpine 16.10-alpine3.22 16.10-trixie 17 17rc1 17.0 17.6 17.6-alpine 18beta2`,
	"nginx": `latest stable mainline alpine stable-alpine 1 1.26 1.26.2 1.26.2-alpine 1.27 1.27.0 1.27.1 1.27.2 1.27.3
		1.27.4 1.27.4-alpine 1.27.4-alpine-slim 1.27.4-perl 1.9.15`,
	"gitea": `1 1-rootless nightly 1.22.3 1.22.3-rootless 1.22.6 1.22.6-rootless 1.23-nightly 1.23.0-rc0 1.23.0
		1.24.0-rc0 1.24.0-rc1 1.24.0-rc0-rootless 1.24.0-dev`,
	"sonarr": `latest develop 2021.11.23 4.0.9 4.0.9.2332-ls99 4.0.9.2332-ls250 4.0.10.2544-ls251 4.0.10.2544-ls252
		4.0.10 amd64-4.0.11.1-ls260 version-4.0.10.2544 develop-4.0.11.2680-ls120 4.0.11-develop`,
	"plex":   `1.41.0.8994-f2c27da23-ls237 1.41.1.9057-af5eaea7a-ls240`,
	"immich": `release v1.99.0 v1.118.2 v1.118.2-cuda v2.0.1 v2 pr-13579 commit-0123456789abcdef sha-9876543 3.0.0`,
	"home-assistant": `stable 2024.9 2024.9.3 2024.12.5 2025.1.0b3 2025.1.0 2025.2.0.dev202501020227 2025.2.0b0
		0.118.5`,
	"minio": `RELEASE.2024-09-13T20-26-02Z RELEASE.2024-12-18T13-15-44Z RELEASE.2024-12-19T01-00-00Z.fips
		RELEASE.2024-12-19T01-00-00Z-cpuv1 RELEASE.2025-04-22T22-12-26Z`,
	"builds":     `7 8 512 20240913 20241001 20250102 2024091605 34567890 1234567 9e12345`,
	"headscale":  `0.22.1 0.22.3 0.23.0 0.26.1`,
	"mariadb":    `10.6.19 10.6.21 10.11.9 11.4.3`,
	"postgresql": `16.4.0-debian-12-r3 16.4.0-debian-12-r12 16.5.0-debian-13-r0`,
	"gitlab-ce":  `17.3.1-ce.0 17.4.0-ce.0 17.5.0-ee.0`,
	"pgvector":   `0.7.0-pg16 0.7.4-pg16 0.7.5-pg17 pg17`,
}

func TestNewerTagsKeepTheirFlavourAndShape(t *testing.T) {
	for image, want := range map[string]newerTags{
		"postgres:16.4":                      {"16.10", "17.6", ""},
		"postgres:16.4-alpine":               {"16.10-alpine", "17.6-alpine", ""},
		"postgres:16.4-alpine3.20":           {"16.9-alpine3.20", "", "16.10-alpine3.22"},
		"postgres:16.4-bookworm":             {"", "", "16.10-trixie"},
		"postgres:16":                        {"", "17", ""},
		"postgres:9.6.23":                    {"9.6.24", "17.6", ""},
		"postgres:17rc1":                     {"17.6", "", ""},
		"postgres:17.6":                      {},
		"nginx:1.9.15":                       {"1.27.4", "", ""},
		"nginx:1.26":                         {"1.27", "", ""},
		"nginx:1.26.2-alpine":                {"1.27.4-alpine", "", ""},
		"gitea:1.22.3":                       {"1.23.0", "", ""},
		"gitea:1.22.3-rootless":              {"1.22.6-rootless", "", ""},
		"gitea:1.23.0-rc0":                   {"1.23.0", "", ""},
		"gitea:1.24.0-rc0":                   {"1.24.0-rc1", "", ""},
		"gitea:1.22.3-dev":                   {"1.24.0-dev", "", ""},
		"sonarr:4.0.9.2332-ls99":             {"4.0.10.2544-ls252", "", ""},
		"sonarr:4.0.9":                       {"4.0.10", "", ""},
		"plex:1.41.0.8994-f2c27da23-ls237":   {"1.41.1.9057-af5eaea7a-ls240", "", ""},
		"immich:v1.99.0":                     {"v1.118.2", "v2.0.1", ""},
		"home-assistant:2024.9.3":            {"2024.12.5", "2025.1.0", ""},
		"home-assistant:2025.1.0":            {},
		"minio:RELEASE.2024-09-13T20-26-02Z": {"RELEASE.2024-12-18T13-15-44Z", "RELEASE.2025-04-22T22-12-26Z", ""},
		"builds:7":                           {"", "8", ""},
		"builds:20240913":                    {"20241001", "20250102", ""},
		"headscale:0.22.1":                   {"0.22.3", "0.26.1", ""},
		"mariadb:10.6.19":                    {"10.6.21", "11.4.3", ""},
		"postgresql:16.4.0-debian-12-r3":     {"16.4.0-debian-12-r12", "", "16.5.0-debian-13-r0"},
		"gitlab-ce:17.3.1-ce.0":              {"17.4.0-ce.0", "", ""},
		"pgvector:0.7.0-pg16":                {"0.7.4-pg16", "", ""},
	} {
		program, tag, _ := strings.Cut(image, ":")
		current, parsed := parse(program, tag)
		if !parsed {
			t.Errorf("%s has no version", image)
		} else if got := current.newerAmong(parseAll(program, strings.Fields(tagsOf[program]))); got != want {
			t.Errorf("%s: got %+v, want %+v", image, got, want)
		}
	}
}

func FuzzAnyTagCanBeCompared(f *testing.F) {
	for _, tag := range []string{"1.2.3-rc1-alpine-ls4", "v", "2024-01-01T", "0", "a-0_", "1.-"} {
		f.Add(tag)
	}
	f.Fuzz(func(t *testing.T, tag string) {
		if v, parsed := parse("postgres", tag); parsed && v.newerAmong([]version{v}) != (newerTags{}) {
			t.Errorf("%q is newer than itself", tag)
		}
	})
}

package helm

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAChartInTheCheckout(t *testing.T) {
	dir, outside, c := t.TempDir(), t.TempDir(), newClient(t)
	web := filepath.Join(dir, "charts", "web")
	writeFolder(t, outside, chartFiles("outside", "1.0.0", texts{"private": secret}))
	writeFolder(t, web, chartFiles("web", "1.0.0", texts{
		".helmignore":            "# Drafts.\n*.draft\ntemplates/old/\n",
		"templates/new.draft":    "{{ fail }}",
		"templates/old/old.yaml": "{{ fail }}",
		"templates/.swap":        "{{ fail }}",
		"templates/files.yaml":   "kind: Files\nread: {{ .Files.Get `linked` }}{{ .Files.Get `folder/private` }}\n",
	}))
	must(t, os.Symlink(filepath.Join(outside, "private"), filepath.Join(web, "linked")))
	must(t, os.Symlink(outside, filepath.Join(web, "folder")))
	source := Source{Files: os.DirFS(dir), Path: "./charts/web/"}
	wantText(t, render(t, c, source, Request{}), "version: 1.0.0", "kind: Files", "!"+secret)

	writeFolder(t, web, texts{"values.yaml": "edited: true"})
	wantText(t, render(t, nextCheck(c), source, Request{}), `{"edited":true}`)

	writeFolder(t, dir, texts{"packed.tgz": string(archiveOf(t, chartFiles("packed", "2.0.0", nil)))})
	wantVersion(t, c, Source{Files: source.Files, Path: "packed.tgz"}, "2.0.0", false)
	wantUnavailable(t, c, Source{Files: source.Files, Path: "charts/web/folder"}, "is a link")
	wantUnavailable(t, c, Source{Files: source.Files, Path: "../" + filepath.Base(outside)}, "the source has no")
	wantUnavailable(t, c, Source{Files: source.Files, Path: "charts"}, "has no Chart.yaml")
}

func TestDependencies(t *testing.T) {
	r, dir, c := newRepository(t, "1.0.0", "1.1.0"), t.TempDir(), newClient(t)
	remote := "{name: web, repository: " + r.URL + "/stable, version: "
	app := chartFiles("app", "1.0.0", texts{
		"charts/vendored-1.0.0.tgz": string(archiveOf(t, chartFiles("vendored", "1.0.0", nil))),
	})
	app["Chart.yaml"] += "dependencies:\n- " + remote + "1.x, alias: front}\n- " + remote + "1.x, alias: back}\n" +
		"- {name: library, version: 3.0.0, repository: file://../library}\n" +
		"- {name: vendored, version: 1.0.0, repository: " + r.URL + "/unused}\n"
	writeFolder(t, filepath.Join(dir, "app"), app)
	source := Source{Files: os.DirFS(dir), Path: "app"}
	wantUnavailable(t, c, source, "get the chart's dependency library: the source has no library")

	writeFolder(t, filepath.Join(dir, "library"), chartFiles("library", "3.0.0", nil))
	wantText(t, render(t, c, source, Request{}),
		"name: front", "name: back", "name: library", "name: vendored", "version: 1.1.0")
	r.wantRequests("/stable/index.yaml", "/stable/files/1.1.0.tgz")

	writeFolder(t, dir, texts{"app/Chart.lock": "dependencies:\n- " + remote + "1.0.0}\n" +
		"- {name: library, version: 3.0.0, repository: file://../library}\n"})
	wantText(t, render(t, c, source, Request{}), "name: front", "!version: 1.1.0")

	r.Close()
	wantUnavailable(t, newClient(t), source, "get the chart's dependency web: cannot reach")
}

package compose

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

const (
	shopService = "services:\n  shop: {image: example/shop:1.0.0, ports: [80], %s}\n"
	loginKeys   = "DB_HOST: db, DB_USER: shop, DB_NAME: shop, DB_PASSWORD: shop"
)

func importShop(t *testing.T, keys, others string, beside files) *App {
	t.Helper()
	all := files{"compose.yaml": fmt.Sprintf(shopService, keys) + others}
	maps.Copy(all, beside)
	return mustImport(t, all.write(t))
}

func TestSwapLeavesWhatIsNotTheServers(t *testing.T) {
	const db = "  db: {" + stockServer + "}\n"
	for _, c := range []struct{ env, others, want string }{
		{"OLD_DB_HOST: old.example.org, OLD_DB_USER: shop, OLD_DB_NAME: shop, OLD_DB_PORT: 5432", "",
			"OLD_DB_USER: shop|OLD_DB_NAME: shop|OLD_DB_PORT: 5432"},
		{"OLD_DATABASE_URL: 'jdbc:mysql://old/shop', OLD_DB_USER: shop", "", "OLD_DB_USER: shop"},
		{"DB_SCHEMA_NAME: shop, DB_TABLE_NAME: shop, DB_APPLICATION_NAME: shop, REDIS_DB: shop", "",
			"DB_SCHEMA_NAME: shop|DB_TABLE_NAME: shop|DB_APPLICATION_NAME: shop|REDIS_DB: shop"},
		{"A: b", "  other: {image: example/other:1.0.0, environment: {DB_NAME: shop}}\n", "  DB_NAME: shop"},
		{"A: b", "  vectors: {" + strings.Replace(stockServer, "postgres:", "pgvector/pgvector:", 1) + "}\n",
			"POSTGRES_USER: shop|POSTGRES_DB: shop"},
		{"DB_HOST_READ: db, POSTGRES_USER: shop, SESSION_DRIVER: db", "",
			"DB_HOST_READ: ((database.host))|POSTGRES_USER: ((database.user))|SESSION_DRIVER: db"},
	} {
		app := importShop(t, "command: flask db upgrade, environment: {"+loginKeys+", "+c.env+"}", db+c.others, nil)
		expectShown(t, app, append(strings.Split(c.want, "|"), "  database: true\n", " DB_USER: ((database.user))")...)
	}
}

func TestOtherUsesOfTheDatabasesPasswordKeepIt(t *testing.T) {
	for _, password := range []string{"${DB_PASSWORD}", "Zq81-real"} {
		app := importShop(t,
			fmt.Sprintf("environment: {URL: 'postgres://shop:%s@db/shop', ENCRYPTION_KEY: '%[1]s', PLAIN: '%[1]s', "+
				"CACHE: 'redis://:%[1]s@cache.example.org'}", password),
			"  db: {image: postgres:17.2, environment: {POSTGRES_USER: shop, POSTGRES_PASSWORD: '"+password+"'}}\n",
			files{".env": "DB_PASSWORD=Zq81-real\n"})
		expectShown(t, app, "  database: true\n", "ENCRYPTION_KEY: ((secret.", "PLAIN: ((secret.", "redis://:((secret.")
		if len(app.Secrets) != 1 || app.Secrets[0].Value != "Zq81-real" {
			t.Errorf("the old value is not kept: %v", app.Secrets)
		}
	}
}

func TestPostgresStaysIfSomethingMayStillMeanIt(t *testing.T) {
	const login = "environment: {" + loginKeys + "}"
	with := func(more string) string { return "environment: {" + loginKeys + ", " + more + "}" }
	for _, c := range []struct{ client, server, reason string }{
		{with("TEST_DB_NAME: shop"), "", "TEST_DB_NAME of shop may be about it"},
		{with("DB_PORT_READ: 5432"), "", "DB_PORT_READ of shop may be about it"},
		{with("WAIT_FOR: db"), "", "may use its name"},
		{with("OPTIONS: -Ddb.password=shop"), "", "a part of its login"},
		{login + ", command: [./wait-for-it.sh, db, --, serve]", "", "may use its name"},
		{login + ", command: [serve, --db-password, shop]", "", "a part of its login"},
		{login + ", command: [serve, --db-user, shop]", "", "a part of its login"},
		{login + ", command: [serve, --db-name=shop]", "", "a part of its login"},
		{login + ", volumes: [./db.yml:/db.yml]", "", "a part of its login"},
		{login, ", post_start: [{command: psql}]", "it has a hook"},
	} {
		app := importShop(t, c.client, "  db: {"+stockServer+c.server+"}\n", files{"db.yml": "password: shop\n"})
		expectShown(t, app, "db stays a service", c.reason)
		if strings.Contains(app.Text, "((database.") {
			t.Errorf("a part was replaced:\n%s", app.Text)
		}
	}
}

func TestWhatGoesWithPostgresIsListed(t *testing.T) {
	app := importPair(t, clientByURL, stockServer+", sysctls: {a: b}, volumes: [/srv/pg:/var/lib/postgresql/data]")
	expectShown(t, app, "  database: true\n", "sysctls is left out with the service db",
		"! compose.yaml:3: the data in /srv/pg is not carried")
}

func TestAnOldNameNeedsALook(t *testing.T) {
	app := importShop(t, "environment: {CACHE: my_redis, REDIS_HOST_1: my_redis}",
		"  my_redis: {image: redis:7.2.4}\n", nil)
	expectShown(t, app, "REDIS_HOST_1: my-redis", "CACHE: my_redis",
		"! compose.yaml:2: my_redis is left as it is; if it is a host here, write my-redis")
}

func TestAProxyIsDroppedOnlyIfAllOfItIsKnown(t *testing.T) {
	const (
		nginx   = "image: nginx:1.27.1, volumes: [./a.conf:/etc/nginx/conf.d/a.conf, "
		traefik = "image: traefik:v3.1.1, volumes: [/var/run/docker.sock:/var/run/docker.sock], command: "
		route   = "labels: {traefik.http.routers.a.rule: 'Host(`a.example.org`)"
	)
	for _, c := range []struct {
		app, proxy string
		isDropped  bool
	}{
		{"", nginx + "./certs:/etc/nginx/certs]", true},
		{"", nginx + "./absent.conf:/etc/nginx/conf.d/ssl.conf]", false},
		{"", nginx + "/srv/more:/etc/nginx/conf.d/more]", false},
		{"volumes: [static:/static]", nginx + "static:/usr/share/nginx/html]", false},
		{route + "'}", traefik + "--providers.docker --entrypoints.web.address=:80", true},
		{route + "'}", traefik + "--providers.docker --api.insecure=true", false},
		{route + " && PathPrefix(`/a`)'}", traefik + "--providers.docker", false},
		{route + "', traefik.http.routers.a.middlewares: auth@file}", traefik + "--providers.docker", false},
	} {
		app := importShop(t, c.app, "  front: {ports: ['80:80'], "+c.proxy+"}\n",
			files{"a.conf": "server { listen 80; location / { proxy_pass http://shop:80; } }\n"})
		if strings.Contains(shown(app), "it only leads to shop") != c.isDropped {
			t.Errorf("%+v:\n%s", c, shown(app))
		}
		if strings.HasPrefix(c.proxy, traefik) {
			expectShown(t, app, "the Docker socket")
		}
	}
}

func TestOneShotsTakeTwoSigns(t *testing.T) {
	const (
		once   = "image: example/shop:1.0.0, restart: 'no', command: "
		unsure = " is started again whenever it ends"
	)
	for service, want := range map[string]string{
		"job: {" + once + "[sh, -c, 'bin/console doctrine:migrations:migrate']}": "job is now an init",
		"job: {" + once + "[sh, -c, 'migrate && serve']}":                        "! compose.yaml:3: job" + unsure,
		"job: {" + once + "report}":                                              "! compose.yaml:3: job" + unsure,
		"setup-wizard: {image: example/wizard:1.0.0}":                            "setup-wizard" + unsure,
	} {
		expectShown(t, importShop(t, "", "  "+service+"\n", nil), want)
	}
}

func TestMistakesAreAtTheirLines(t *testing.T) {
	for keys, want := range map[string]string{
		"environment:\n      A: *Ab12-pw":       "compose.yaml:6: no anchor of this name",
		"environment:\n      A: b\n     B: c":   "compose.yaml:7: this line does not line up",
		"environment:\n      A: !Ab12-pw":       `compose.yaml:6: YAML takes a word that starts with "!" for a tag`,
		"environment:\n      A: !!Ab12-pw more": `compose.yaml:6: YAML takes a word that starts with "!" for a tag`,
		"healthcheck:\n      interval: soon":    `compose.yaml:6: app.healthcheck.interval: invalid duration "soon"`,
	} {
		_, err := importFrom(t, files{"compose.yaml": oneService + "    " + keys + "\n"}.write(t))
		if err == nil || !strings.HasPrefix(err.Error(), want) || testPassword.MatchString(err.Error()) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNamesOfVolumes(t *testing.T) {
	app := importShop(t, "volumes: [./cache:/tmp/files, shop:/data, shop_pages:/pages, .:/src]",
		"  my_redis: {image: redis:7.2.4, volumes: [cache:/data]}\n", nil)
	expectShown(t, app, " cache: {path: /data}", " shop: {path: /data}", " pages: {path: /pages}",
		" files: {path: /tmp/files}", " src: {path: /src}")
	if len(parsed(t, app).Files) != 0 {
		t.Errorf("the compose file was copied:\n%s", app.Text)
	}
}

func TestTheFileIsNamedAsItWasGiven(t *testing.T) {
	dir := files{"compose.yaml": oneService}.write(t)
	for given, want := range map[string]string{
		"../site/compose.yaml": "../site/compose.yaml", "site/": "site/compose.yaml", ".": "compose.yaml",
		dir: "compose.yaml",
	} {
		expectShown(t, mustImport(t, dir, func(o *Options) { o.GivenAs = given }), "# Imported from "+want+".\n")
	}
}

func TestTheUsualLimitOnMemoryIsOnlyAClusters(t *testing.T) {
	dir := files{"compose.yaml": oneService}.write(t)
	for _, hasCluster := range []bool{false, true} {
		app := mustImport(t, dir, func(o *Options) { o.HasCluster = hasCluster })
		if strings.Contains(shown(app), "the service app has no limit on memory") != hasCluster {
			t.Errorf("with a cluster: %t\n%s", hasCluster, shown(app))
		}
	}
}

package compose

import (
	"slices"
	"strings"
	"testing"
)

func TestPasswordsAreFoundByPosition(t *testing.T) {
	const password = "Ab12-real"
	for _, keys := range []string{
		"environment: {SMTP_PASS: PW}",
		"environment: {mail.authToken: PW}",
		"environment: {QUEUE: 'amqp://guest:PW@queue.example.org/'}",
		"environment: {DSN: 'app:PW@tcp(db.example.org)/app'}",
		"environment: {DSN: 'Host=db.example.org;Password=PW;Pooling=true'}",
		"environment: {FEED: 'https://example.org/feed?token=PW&page=1'}",
		"environment: {JAVA_OPTS: -Xms64m -Ddb.password=PW}",
		`environment: {CONFIG: '{"user": "a", "password": "PW"}'}`,
		"environment: {BASIC_AUTH: admin:PW}",
		"command: serve --admin-password PW",
		"command: serve --secret=PW",
		"command: [sh, -c, 'PGPASSWORD=PW psql && serve']",
		"command: [sh, -c, 'mysql -u root -pPW && serve']",
		"command: [sh, -c, 'redis-cli -a PW ping && serve']",
		`command: [sh, -c, 'curl -H "Authorization: Bearer PW" example.org']`,
		"command: [sh, -c, 'curl -u admin:PW example.org']",
		"command: [sh, -c, 'serve $${DB_PASSWORD:-PW}']",
		"volumes: [./a.yml:/a.yml]",
		"volumes: [./a.xml:/a.xml]",
		"volumes: [./a.sql:/a.sql]",
		"volumes: [./a.php:/a.php]",
		"volumes: [./a.conf:/a.conf]",
		"volumes: [./a.pem:/a.pem]",
	} {
		content := files{
			"compose.yaml": oneService + "    " + keys + "\n",
			"a.yml":        "db:\n  password: PW\n",
			"a.xml":        "<db><password>PW</password></db>\n",
			"a.sql":        "CREATE USER app WITH PASSWORD 'PW';\n",
			"a.php":        "<?php define('DB_PASSWORD', 'PW');\n",
			"a.conf":       "port 6379\nrequirepass PW\n",
			"a.pem":        "-----BEGIN PRIVATE KEY-----\nPW\n-----END PRIVATE KEY-----\n",
		}
		for name := range content {
			content[name] = strings.ReplaceAll(content[name], "PW", password)
		}
		app := mustImport(t, content.write(t))
		isStored := len(app.Secrets) == 1 && (app.Secrets[0].Value == password || strings.Contains(keys, "pem"))
		if strings.Contains(shown(app), password) || !isStored {
			t.Errorf("%s: the secrets are %q, with:\n%s", keys, app.Secrets, shown(app))
		}
	}
}

func TestWhatOnlyLooksLikeAPasswordStays(t *testing.T) {
	for _, setting := range []string{
		"DB_PASSWORD_FILE: /run/secrets/db", "PASSWORD_MIN_LENGTH: 12", "DISABLE_PASSWORD_LOGIN: true", "TOKEN_TTL: 7d",
		"OAUTH_TOKEN_URL: https://example.org/token", "SSL_KEY: /certs/a.key", "BYPASS: local", "PUBLIC_KEY: abcdefgh",
	} {
		dir := files{"compose.yaml": oneService + "    environment: {" + setting + "}\n"}.write(t)
		expectShown(t, mustImport(t, dir), setting)
	}
	const script = `test -n "${DB_PASSWORD:-}" && serve --password "$DB_PASSWORD" --token=$TOKEN`
	dir := files{"compose.yaml": oneService + "    volumes: [./a.txt:/a.txt]\n", "a.txt": script}.write(t)
	app := mustImport(t, dir)
	if got := parsed(t, app).Files["/a.txt"].Content; got != script {
		t.Errorf("the script became %s", got)
	}
}

func TestAPasswordsFateFollowsItsOrigin(t *testing.T) {
	const mariadb = "\n  db: {image: mariadb:11.8.3, environment: {MARIADB_ROOT_PASSWORD: '%'}}"
	for _, c := range []struct{ value, env, services, want, stored string }{
		{"Ab12-real", "", mariadb, "((random.DB_PASSWORD))", ""},
		{"changeme", "", "", "((random.DB_PASSWORD))", ""},
		{"${PASS:-Ab12-real}", "", mariadb, "((random.PASS))", ""},
		{"${PASS:-Ab12-real}", "", "", "((secret.SITE_PASS))", "Ab12-real"},
		{"${PASS}", "", mariadb, "((random.PASS))", ""},
		{"${PASS}", "PASS=change-me", mariadb, "((random.PASS))", ""},
		{"${PASS}", "PASS=Ab12-real", mariadb, "((secret.SITE_PASS))", "Ab12-real"},
		{"${WORD}", "WORD=Ab12-real", mariadb, "((secret.SITE_DB_PASSWORD))", "Ab12-real"},
		{"Ab12-real", "", "", "((secret.SITE_DB_PASSWORD))", "Ab12-real"},
		{"${PASS:?}", "", "", "((secret.SITE_PASS))", ""},
	} {
		content := strings.ReplaceAll(oneService+"    environment: {DB_PASSWORD: '%'}"+c.services, "%", c.value)
		app := mustImport(t, files{"compose.yaml": content, ".env": c.env}.write(t),
			func(o *Options) { o.Name = "site" })
		got, stored := parsed(t, app), ""
		for _, secret := range app.Secrets {
			stored += secret.Value
		}
		agrees := c.services == "" || string(got.Services["db"].Env["MARIADB_ROOT_PASSWORD"]) == c.want
		if string(got.Env["DB_PASSWORD"]) != c.want || !agrees || stored != c.stored {
			t.Errorf("%+v: stored %q, with:\n%s", c, stored, shown(app))
		}
	}
}

func TestASecretsNameIsItsOwn(t *testing.T) {
	app := mustImport(t, files{"compose.yaml": oneService + "    environment: {TOKEN: Ab12-real}\n"}.write(t),
		func(o *Options) {
			o.Name, o.SecretTaken = "site", func(name, _ string) bool { return name == "SITE_TOKEN" }
		})
	if want := []Secret{{"SITE_TOKEN_2", "Ab12-real"}}; !slices.Equal(app.Secrets, want) {
		t.Errorf("want %q, got %q", want, app.Secrets)
	}
}

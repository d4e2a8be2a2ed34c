package compose

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// importApp imports an app with some variables, beside other services and files.
func importApp(t *testing.T, env, rest string, others files) *App {
	t.Helper()
	content := files{"compose.yaml": oneService + "    environment: {" + env + "}\n" + rest + "\n"}
	maps.Copy(content, others)
	return mustImport(t, content.write(t), func(o *Options) { o.Name = "site" })
}

func expectStored(t *testing.T, app *App, value string) {
	t.Helper()
	isStored := slices.ContainsFunc(app.Secrets, func(s Secret) bool { return s.Value == value })
	if !isStored || strings.Contains(shown(app), value) {
		t.Errorf("want %q stored and not shown; the secrets are %q, with:\n%s", value, app.Secrets, shown(app))
	}
}

func TestAValueFromAnEnvFileIsKept(t *testing.T) {
	for _, value := range []string{"PleaseLetMeIn-7731", "Changeling_84kq", "[k3v9x7q2]", "changeme-7731", "hunter"} {
		expectStored(t, importApp(t, "ADMIN_PASSWORD: '${A}'", "", files{".env": "A=" + value}), value)
	}
	app := importApp(t, "ADMIN_PASSWORD: '${A}'", "", files{".env": "A=changePassword"})
	expectShown(t, app, "((random.ADMIN_PASSWORD))", "! compose.yaml:5: ADMIN_PASSWORD was a placeholder in your env")
}

func TestPasswordsInVariablesAreTakenOutWhole(t *testing.T) {
	for env, value := range map[string]string{
		"U: 'smtps://me@example.org:Ab12-real@mail.example.org'": "Ab12-real",
		"U: 'amqp://bob:Ab12/real@queue.example.org/'":           "Ab12/real",
		"U: 'mysql://bob:!Ab12real@db.example.org/'":             "!Ab12real",
		"U: 'Server=db.example.org;Password=*real;'":             "*real",
		"U: 'https://example.org/?key=Ab12-real'":                "Ab12-real",
		"PASSWORD_USER: Ab12-real":                               "Ab12-real",
		"FTPPASS: hunter":                                        "hunter",
		"REQUIRE_PASS: hunter":                                   "hunter",
		"REDIS_AUTH: hunter":                                     "hunter",
		"ENCRYPTIONKEY: hunter":                                  "hunter",
		"JWT: Ab12-real":                                         "Ab12-real",
		"BASIC_AUTH_USERS: 'bob:hunter'":                         "hunter",
		"AUTH_HEADER: Basic Ym9iOmh1bnRlcg==":                    "Ym9iOmh1bnRlcg==",
		"OPTIONS: '--auth bob:hunter'":                           "hunter",
		"P: '${SMTP_PASSWORD:-Ab12$$real}'":                      "Ab12$real",
		"APP_KEY: '${APP_KEY:-base64:QWIxMg==}'":                 "base64:QWIxMg==",
	} {
		expectStored(t, importApp(t, env, "", nil), value)
	}
	expectShown(t, importApp(t, "JAVA_OPTS: -Dmail.password=Ab12-real", "", nil), "((secret.SITE_MAIL_PASSWORD))")
}

func TestPasswordsInFilesAreTakenOutWhole(t *testing.T) {
	const hook = "https://example.org/1/a1b2c3d4e5f6a1b2c3d4e5f6a1"
	for _, c := range []struct{ name, content, value string }{
		{"a.ini", "password = two words", "two words"},
		{"a.env", "MAIL_PASSWORD=ab'real", "ab'real"},
		{"a.env", "HOOK=" + hook, hook},
		{"a.yml", "pass: 'it''s real'", "it''s real"},
		{"a.yml", "password: >-\n  hunter\nuser: bob", "hunter"},
		{"a.yml", "api_keys:\n- hunter", "hunter"},
		{"a.json", `{"token": "*real"}`, "*real"},
		{"a.acl", "user default on >hunter ~*", "hunter"},
		{"a.sql", "CREATE USER a IDENTIFIED WITH ed25519 BY 'hunter';", "hunter"},
		{"a.sql", "CREATE ROLE a PASSWORD $$hunter$$;", "hunter"},
		{"a.sql", "CREATE ROLE a PASSWORD\n  'hunter';", "hunter"},
	} {
		mount := "    volumes: [./" + c.name + ":/" + c.name + "]"
		expectStored(t, importApp(t, "", mount, files{c.name: c.content + "\n"}), c.value)
	}
	app := importApp(t, "", "    volumes: [./a.yml:/a.yml]", files{"a.yml": "tokens: [a, b]\n"})
	expectShown(t, app, "! compose.yaml:6: tokens in /a.yml may hold a password")
}

func TestSettingsAreNoPasswords(t *testing.T) {
	for _, setting := range []string{
		"PASSWORD_STRENGTH: high", "SECRET_STORAGE: vault", "LDAP_USER_KEY: uid", "AUTH: oauth2", "ALLOWED_USERS: a|b",
		"FEED: https://example.org:8443/a@b",
	} {
		if app := importApp(t, setting, "", nil); len(app.Secrets) > 0 || strings.Contains(app.Text, "((") {
			t.Errorf("%s became:\n%s", setting, app.Text)
		}
	}
	code := files{"a.py": "A = {  # the password\n  'HOST': 1}\n"}
	expectShown(t, importApp(t, "", "    volumes: [./a.py:/a.py]", code), "'HOST': 1")
	app := importApp(t, "ADMIN_PASSWORD: bookshelf, DATA: /data/bookshelf", "", nil)
	expectShown(t, app, "DATA: /data/bookshelf", "DATA has a word that is also a password")
}

func TestADollarInAPasswordShowsNoPartOfIt(t *testing.T) {
	app := importApp(t, "ADMIN_PASSWORD: '${ADMIN_PASSWORD}'", "", files{".env": "\nADMIN_PASSWORD=xK9$mQ2vLp7"})
	expectStored(t, app, "xK9")
	expectShown(t, app, "! .env:2: a $ in this password", "ADMIN_PASSWORD: ((secret.SITE_ADMIN_PASSWORD))\n")
}

func TestBothSidesOfAPasswordChangeOrNeither(t *testing.T) {
	mariadb := func(env string) string {
		return "  db: {image: mariadb:11.8.3, environment: {MYSQL_USER: u, MYSQL_DATABASE: d, " + env + "}}"
	}
	for _, c := range []struct{ env, services, want string }{
		{
			"DB_PASS: '${DB_PASS:-changeme}'", mariadb("MYSQL_PASSWORD: '${DB_PASS}', MYSQL_ROOT_PASSWORD: changeme"),
			"DB_PASS: ((random.DB_PASS))|MYSQL_PASSWORD: ((random.DB_PASS))|((random.MYSQL_ROOT_PASSWORD))",
		},
		{"DB_PASS: '${DB_PASS:-}'", mariadb("MYSQL_PASSWORD: '${DB_PASS}'"), " DB_PASS: ((random.DB_PASS))"},
		{"DB_PASS: '${DB_PASS:-}'", "", `DB_PASS: ""`},
		{"DB_HOST: db, DB_PASS: ", mariadb("MYSQL_PASSWORD: "), "DB_PASS: ((random.MYSQL_PASSWORD))"},
		{
			"DB_HOST: db, DB_USER: root, DB_PASS: ''", mariadb("MYSQL_PASSWORD: '', MYSQL_ROOT_PASSWORD: ''"),
			"DB_PASS: ((random.MYSQL_ROOT_PASSWORD))",
		},
		{
			"DB_USER: root, DB_PASS: secret", mariadb("MYSQL_PASSWORD: secret, MYSQL_ROOT_PASSWORD: secret"),
			"MYSQL_ROOT_PASSWORD: ((random.DB_PASS))",
		},
		{"DB_HOST: db", mariadb("MYSQL_PASSWORD: secret"), "MYSQL_PASSWORD: ((secret.|! compose.yaml:6: no other"},
		{"DB_HOST: db", mariadb("MYSQL_PASSWORD: '${A}'"), "MYSQL_PASSWORD: ((random.|! compose.yaml:6: no other"},
		{"U: 'amqp://guest:guest@mq/'", "  mq: {image: rabbitmq:3.13.1}", "guest:((secret.|is easy to guess"},
		{
			"S3_ACCESS_KEY: minioadmin, S3_SECRET_KEY: minioadmin",
			"  s3: {image: minio/minio:1.0,\n" +
				"    environment: {MINIO_ROOT_USER: minioadmin, MINIO_ROOT_PASSWORD: minioadmin}}",
			"S3_ACCESS_KEY: ((secret.|MINIO_ROOT_USER: minioadmin|MINIO_ROOT_PASSWORD: ((random.S3_SECRET_KEY))",
		},
		{
			"SMTP_PASSWORD: changeme, SECRET_KEY: changeme, ADMIN_TOKEN: changeme, DB_PASS: changeme",
			mariadb("MYSQL_PASSWORD: changeme"),
			"((random.SMTP_PASSWORD))|((random.SECRET_KEY))|((random.ADMIN_TOKEN))|MYSQL_PASSWORD: ((random.DB_PASS))",
		},
		{
			"OFFICE_SECRET: changeme", "  office: {image: example/office:1.0.0, environment: {JWT_SECRET: changeme}}",
			"JWT_SECRET: ((random.OFFICE_SECRET))",
		},
		{"MAPS_KEY: your-key-here", "", "! compose.yaml:5: MAPS_KEY was a placeholder"},
	} {
		expectShown(t, importApp(t, c.env, c.services, nil), strings.Split(c.want, "|")...)
	}
}

func TestAnEnvFileSeesWhatItDoesInCompose(t *testing.T) {
	app := importApp(t, "PLACE: example.org, P: '${COMPOSE_PROJECT_NAME}'",
		"    env_file: [a.env, b.env]\nname: boutique",
		files{"a.env": "X=1\nY=1\n", "b.env": "Y=2\nLINK=https://${PLACE}/${X}/${Y}\n"})
	expectShown(t, app, "LINK: https://example.org/1/2\n", "P: boutique\n")
	expectShown(t, importApp(t, "P: '${COMPOSE_PROJECT_NAME}'", "", nil), "P: site\n")
}

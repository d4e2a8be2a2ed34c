package compose

import (
	"strings"
	"testing"
)

const (
	stockServer = "image: postgres:17.2, environment: {POSTGRES_USER: shop, POSTGRES_PASSWORD: shop, POSTGRES_DB: shop}"
	clientByURL = "environment: {URL: 'postgres://shop:shop@db/shop'}"
)

func importPair(t *testing.T, client, server string) *App {
	t.Helper()
	return mustImport(t, files{
		"compose.yaml": "services:\n  shop: {image: example/shop:1.0.0, ports: [80], " + client +
			"}\n  db: {" + server + "}\n",
		"a.conf": "host = db\npassword = shop\n",
		"a.sql":  "CREATE EXTENSION cube;\n",
	}.write(t))
}

func TestPostgresIsReplacedByKeyAndPosition(t *testing.T) {
	for env, want := range map[string]string{
		"DSN: 'postgres://shop:shop@db:5432/shop?sslmode=disable'": "DSN: <url>",
		"DSN: 'postgresql+asyncpg://shop:shop@db/shop?a=shop'": "DSN: postgresql+asyncpg://" +
			"<user>:<password>@<host>:<port>/<name>?a=shop",
		"DSN: 'Host=db;Username=shop;Password=shop;Database=shop'": "Host=<host>;Username=<user>;" +
			"Password=<password>;Database=<name>",
		"DB_URL: 'jdbc:postgresql://db/shop', DB_USER: shop, DB_PASS: shop": "DB_URL: jdbc:postgresql://" +
			"<host>:<port>/<name>|DB_USER: <user>|DB_PASS: <password>",
		"PGHOST: db, PGUSER: shop, PGPASSWORD: shop, PGDATABASE: shop, STORE: db, APP_NAME: shop, ADMIN_USER: shop, " +
			"ADMIN_PASSWORD: shop": "PGHOST: <host>|PGUSER: <user>|PGPASSWORD: <password>|" +
			"PGDATABASE: <name>|STORE: db|" +
			"APP_NAME: shop|ADMIN_USER: shop|ADMIN_PASSWORD: ((random.ADMIN_PASSWORD))",
		"PAPERLESS_DBHOST: db": "PAPERLESS_DBHOST: <host>|PAPERLESS_DBUSER: <user>|PAPERLESS_DBPASS: <password>",
	} {
		app := importPair(t, "environment: {"+env+"}", stockServer)
		expectShown(t, app, strings.Split(strings.NewReplacer("<", "((database.", ">", "))").Replace(want), "|")...)
		if got := parsed(t, app); got.Database == nil || len(got.Services) != 0 {
			t.Errorf("%s: the service was not replaced:\n%s", env, shown(app))
		}
	}
}

func TestPostgresStaysWithADumpWhereThatIsNotCertain(t *testing.T) {
	for _, c := range []struct{ client, server, reason string }{
		{clientByURL, strings.Replace(stockServer, "postgres:", "postgis/postgis:", 1), "not the stock one"},
		{clientByURL, stockServer + ", command: -c fsync=off", "a command of its own"},
		{clientByURL, stockServer + ", volumes: [./a.sql:/docker-entrypoint-initdb.d/a.sql]",
			"it mounts /docker-entry"},
		{clientByURL, strings.Replace(stockServer, "{", "{POSTGRES_INITDB_ARGS: --locale=C, ", 1), "INITDB_ARGS"},
		{clientByURL, stockServer + ", env_file: absent.env", "its env file is missing"},
		{clientByURL, "image: postgres:17.2, environment: {POSTGRES_PASSWORD: shop}", "the superuser"},
		{clientByURL + ", command: [sh, -c, 'createdb more && serve']", stockServer, "needs the superuser"},
		{"environment: {URL: 'postgres://shop:shop@db/other'}", stockServer, "not understood"},
		{"environment: {DB_HOST: db, DB_USER: shop, DB_NAME: shop}", stockServer, "gives shop the database's password"},
		{"environment: {DB_HOST: db, DB_USER: reader, DB_NAME: shop, DB_PASS: shop}", stockServer,
			"DB_USER of shop is not"},
		{"volumes: [./a.conf:/a.conf]", stockServer, "in the file /a.conf"},
		{"depends_on: [db]", stockServer, "no variable says how the app finds it"},
	} {
		app := importPair(t, c.client, c.server)
		expectShown(t, app, c.reason, "POSTGRES_PASSWORD: ((")
		got := parsed(t, app)
		if got.Database != nil || got.Services["db"].Backup.Dump == nil || got.Services["db"].Port != 5432 {
			t.Errorf("want a service with its port and a dump:\n%s", shown(app))
		}
	}
}

package e2e

import "testing"

func TestVectorsAreSearchedAndRestored(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Edit("database: true", "database: {extensions: [vector]}")
	p.Up()
	database := p.Report("notes").Env["DATABASE_URL"]
	execute := func(sql string) {
		_, err := connect(t, database).Exec(t.Context(), sql)
		must(t, err)
	}
	nearest := func() string {
		return queryText(t, connect(t, database), "SELECT name FROM photos ORDER BY embedding <-> '[0,1,1]' LIMIT 1")
	}
	execute(`CREATE TABLE photos (name text, embedding vector(3));
		CREATE INDEX ON photos USING hnsw (embedding vector_l2_ops);
		INSERT INTO photos VALUES ('cat', '[1,0,0]'), ('dog', '[0,1,0.5]')`)
	must(t, differs("dog", nearest()))

	p.Croft("backup", "now", "notes")
	execute("DELETE FROM photos WHERE name = 'dog'")
	contains(t, p.Croft("backup", "drill", "notes"), "2 rows")
	must(t, differs("cat", nearest()))
	p.Croft("backup", "restore", "notes", "--yes")
	must(t, differs("dog", nearest()))
	index := queryText(t, connect(t, database), "SELECT indexdef FROM pg_indexes WHERE tablename = 'photos'")
	contains(t, index, "USING hnsw")
}

package backup

import (
	"slices"
	"strings"
	"testing"
)

func TestADumpOfAKnownKindNeedsItsClosingLine(t *testing.T) {
	rows := strings.Repeat("INSERT INTO t VALUES ('-- Dump completed');\n", 50)
	const (
		mariadb  = "/*M!999999\\- enable the sandbox mode */ \n-- MariaDB dump 10.19  Distrib 10.11.14-MariaDB\n"
		postgres = "--\n-- PostgreSQL database dump\n--\n"
		cluster  = "--\n-- PostgreSQL database cluster dump\n--\n"
		complete = "--\n-- PostgreSQL database dump complete\n--\n\n\\unrestrict key\n"
	)
	for name, test := range map[string]struct {
		dump      string
		truncated bool
	}{
		"MariaDB's":                     {mariadb + rows + "\n-- Dump completed on 2026-03-01  2:00:00\n", false},
		"MariaDB's, cut short":          {mariadb + rows, true},
		"MariaDB's, with more after it": {mariadb + "-- Dump completed\n" + rows, false},
		"MySQL's, cut short":            {"-- MySQL dump 10.13\n", true},
		"pg_dump's":                     {postgres + rows + complete, false},
		"pg_dump's, cut short":          {postgres + rows, true},
		"pg_dumpall's, cut short":       {cluster + postgres + rows + complete, true},
		"an archive that holds one":     {strings.Repeat("\x00", 512) + mariadb, false},
		"of no known kind":              {rows, false},
	} {
		for _, size := range []int{1, 7, 1 << 20} {
			services, apps := endingOf(Part{Dump: true, Workload: "db"}), endingOf(Part{Dump: true})
			for piece := range slices.Chunk([]byte(test.dump), size) {
				_, _ = services.Write(piece)
				_, _ = apps.Write(piece)
			}
			equal(t, name+" is truncated", services.check() != nil, test.truncated)
			must(t, apps.check())
		}
	}
}

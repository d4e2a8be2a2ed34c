package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
)

// An errand does something as the app, so that a test sees what the app can reach. An error becomes status 502.
type errand func(w io.Writer, r *http.Request) error

func (e errand) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := e(w, r); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

// handleErrands adds the errands. Each takes its object from the query's parameter "at".
func handleErrands(mux *http.ServeMux) {
	mux.Handle("/errand/read", errand(readFile))
	mux.Handle("/errand/write", errand(writeFile))
	mux.Handle("/errand/get", errand(get))
	mux.Handle("/errand/talk", errand(talk))
	mux.Handle("/errand/sql", errand(query))
}

func object(r *http.Request) string { return r.URL.Query().Get("at") }

func readFile(w io.Writer, r *http.Request) error {
	content, err := os.ReadFile(object(r))
	if err != nil {
		return err
	}
	_, err = w.Write(content)
	return err
}

func writeFile(_ io.Writer, r *http.Request) error {
	content, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	return os.WriteFile(object(r), content, 0o600)
}

func get(w io.Writer, r *http.Request) error {
	response, err := http.Get(object(r))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(w, response.Body)
	return err
}

// talk connects to a TCP address. If the request has a body, it sends that and reads until the other side closes.
func talk(w io.Writer, r *http.Request) error {
	conn, err := net.DialTimeout("tcp", object(r), 3*time.Second)
	if err != nil {
		return err
	}
	defer conn.Close()
	sent, err := io.Copy(conn, r.Body)
	if err != nil || sent == 0 {
		return err
	}
	_, err = io.Copy(w, conn)
	return err
}

// query runs the request's body in the database at a URL, which may be a variable such as $DATABASE_URL. It answers
// with the first column of each row.
func query(w io.Writer, r *http.Request) error {
	sql, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	conn, err := pgx.Connect(r.Context(), os.ExpandEnv(object(r)))
	if err != nil {
		return err
	}
	defer conn.Close(r.Context())
	results, err := conn.PgConn().Exec(r.Context(), string(sql)).ReadAll()
	if err != nil {
		return err
	}
	for _, result := range results {
		for _, row := range result.Rows {
			fmt.Fprintf(w, "%s\n", row[0])
		}
	}
	return nil
}

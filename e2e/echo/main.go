// Echo is an app for the tests. It tells what reached it: the request, its arguments, its environment and its files.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/coder/websocket"

	"github.com/croft/croft/e2e/echo/report"
)

func main() {
	listen := flag.String("listen", os.Getenv("LISTEN"), "the address to bind")
	flag.Parse()
	mux := http.NewServeMux()
	mux.HandleFunc("/socket", socket)
	mux.HandleFunc("/converse", converse)
	mux.HandleFunc("/oidc/start", startSignIn)
	mux.HandleFunc("/oidc/callback", finishSignIn)
	mux.HandleFunc("/print", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(os.Stdout, r.Body)
	})
	mux.HandleFunc("/metrics", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "echo_info{authorization=%q} 1\n", r.Header.Get("Authorization"))
	})
	handleAnswers(mux)
	if os.Getenv("ERRANDS") != "" {
		handleErrands(mux)
	}
	// The mux would clean the path before echo saw it.
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler, pattern := mux.Handler(r); pattern != "" {
			handler.ServeHTTP(w, r)
			return
		}
		echo(w, r)
	})
	log.Fatal(serve(os.Getenv("PROTOCOL"), *listen, failWhile(os.Getenv("FAIL_WHILE"), handler)))
}

func echo(w http.ResponseWriter, r *http.Request) {
	allowOrigin(w, r)
	size, err := io.Copy(io.Discard, r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	out := report.Report{
		URI:      r.RequestURI,
		Remote:   r.RemoteAddr,
		Header:   r.Header,
		BodySize: size,
		Args:     flag.Args(),
		UID:      os.Getuid(),
		GID:      os.Getgid(),
		Env:      map[string]string{},
		Files:    map[string]string{},
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		out.Env[name] = value
		if strings.HasSuffix(name, "_FILE") {
			content, _ := os.ReadFile(value)
			out.Files[name] = string(content)
		}
	}
	if token := r.Header.Get("X-Token"); token != "" {
		fmt.Printf("token %x\n", token)
	}
	_ = json.NewEncoder(w).Encode(out)
}

// socket answers one message with the user's name and the message.
func socket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close(websocket.StatusNormalClosure, "")
	kind, message, err := conn.Read(r.Context())
	if err != nil {
		return
	}
	user := r.Header.Get("X-Auth-Request-Preferred-Username")
	_ = conn.Write(r.Context(), kind, fmt.Appendf(nil, "%s: %s", user, message))
}

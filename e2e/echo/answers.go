package main

import (
	"fmt"
	"net/http"
	"path"
	"strconv"
)

// handleAnswers adds the paths at which echo answers as other apps do.
func handleAnswers(mux *http.ServeMux) {
	// In the lab, echo is also the pod of Fluent Bit's stand-in.
	mux.HandleFunc("/api/v2/metrics/prometheus", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `fluentbit_output_retries_total{name="http.0"} 0`+"\n"+
			`fluentbit_output_dropped_records_total{name="http.0"} 0`+"\n")
	})
	mux.HandleFunc("/answer/{status}", func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(path.Base(r.URL.Path))
		http.Error(w, "the app's own answer", status)
	})
	mux.HandleFunc("/answer/endless", func(w http.ResponseWriter, r *http.Request) {
		sendFirstLine(w)
		<-r.Context().Done()
	})
	mux.HandleFunc("/answer/cut-short", func(w http.ResponseWriter, _ *http.Request) {
		sendFirstLine(w)
		panic(http.ErrAbortHandler)
	})
}

func sendFirstLine(w http.ResponseWriter) {
	fmt.Fprintln(w, "the first line")
	_ = http.NewResponseController(w).Flush()
}

// allowOrigin lets any page call echo, and tells it which address was asked for.
func allowOrigin(w http.ResponseWriter, r *http.Request) {
	if origin := r.Header.Get("Origin"); origin != "" {
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		w.Header().Set("Access-Control-Allow-Headers", "content-type")
		w.Header().Set("Access-Control-Asked", r.RequestURI)
		w.Header().Set("X-Asked", r.RequestURI)
	}
}

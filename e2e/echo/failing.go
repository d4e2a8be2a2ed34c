package main

import (
	"net/http"
	"os"
)

// failWhile answers every request with 502 for as long as the file at path exists.
func failWhile(path string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(path); err == nil {
			http.Error(w, "told to fail", http.StatusBadGateway)
			return
		}
		next.ServeHTTP(w, r)
	})
}

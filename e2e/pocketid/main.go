// Command pocketid is the lab's stand-in for Pocket ID's image. It reads the same variables, and forgets everything
// when it ends, as if the database were lost.
package main

import (
	"cmp"
	"log"
	"net/http"
	"os"

	"github.com/croft/croft/internal/cluster/pocketid/fake"
)

func main() {
	for _, name := range []string{"ENCRYPTION_KEY", "STATIC_API_KEY"} {
		if len(os.Getenv(name)) < 16 {
			log.Fatal(name, " must be at least 16 characters long")
		}
	}
	server := fake.New(os.Getenv("APP_URL"), os.Getenv("STATIC_API_KEY"))
	server.RequireEmail = os.Getenv("UI_CONFIG_DISABLED") != "true" || os.Getenv("REQUIRE_USER_EMAIL") != "false"
	log.Fatal(http.ListenAndServe(":"+cmp.Or(os.Getenv("PORT"), "1411"), server))
}

package traefik

import (
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// personalStep returns the step that fits a backend's pages to whoever is signed in.
func personalStep(personal *plan.Personal) step {
	var views strings.Builder
	for _, view := range personal.Views {
		words := slices.Clone(view.Users)
		for _, asked := range slices.Sorted(maps.Keys(view.Paths)) {
			words = append(words, asked+"="+view.Paths[asked])
		}
		if view.Unlisted {
			words = append(words, "*")
		}
		views.WriteString(strings.Join(words, " ") + "\n")
	}
	return step{
		Step: "personal", UserMark: personal.UserMark,
		Shared: strings.Join(personal.Shared, " "), Views: views.String(),
	}
}

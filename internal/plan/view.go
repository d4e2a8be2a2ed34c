package plan

// Personal is how the ingress fits a backend's pages to whoever is signed in, where the backend cannot tell people
// apart.
type Personal struct {
	// UserMark is the text in the pages that the ingress replaces with the user's name.
	UserMark string
	// Shared lists the path prefixes that are the same for everyone.
	Shared []string
	// Views is empty if everyone has the same pages. Otherwise, whoever is in no view has none.
	Views []View
}

// A View is the part of a backend that some people have. The ingress refuses them the rest, and takes the links to it
// out of their pages.
type View struct {
	Users []string
	// Paths maps each path that they may ask for to the one that the backend is asked for.
	Paths map[string]string
	// Unlisted also lets them ask for any path that no view has, such as that of a page which a patch adds.
	Unlisted bool
}

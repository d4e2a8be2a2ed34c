package fluxbuild

import (
	"runtime"
	"sync"
)

// A builder makes each build once. Only one goroutine may call it, though the builds run on every core.
type builder struct {
	builds  map[buildKey]func() *build
	cores   chan struct{}
	running sync.WaitGroup
}

type buildKey struct {
	artifact *artifact
	request  string
}

func newBuilder() *builder {
	return &builder{builds: map[buildKey]func() *build{}, cores: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// start begins a build unless that has been done, and returns a function that waits for it.
func (b *builder) start(a *artifact, wanted request) func() *build {
	key := buildKey{a, string(toJSON(wanted))}
	if b.builds[key] == nil {
		once := sync.OnceValue(func() *build { return newBuild(a, wanted) })
		b.builds[key] = once
		b.running.Go(func() {
			b.cores <- struct{}{}
			defer func() { <-b.cores }()
			once()
		})
	}
	return b.builds[key]
}

// startEarly begins the build of a Kustomization whose turn has not come, if it shares its parent's source.
func (r round) startEarly(k *Kustomization) {
	wanted, err := requestOf(k.Spec())
	sharesSource := sourceOf(k.Object) == sourceOf(k.Parent.Object) && k.Parent.source.artifact != nil
	if sharesSource && err == nil && Known(wanted.Path) && !r.isEndless(k) {
		r.repository.builder.start(k.Parent.source.artifact, wanted)
	}
}

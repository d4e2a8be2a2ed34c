package programs

import "runtime"

// A platform is a kind of machine, in Go's words.
type platform struct {
	os, arch string
}

var thisPlatform = platform{runtime.GOOS, runtime.GOARCH}

// condaPlatform is conda's name for this machine's platform, where it has one.
var condaPlatform = thisPlatform.conda()

func (p platform) String() string { return p.os + "/" + p.arch }

func (p platform) conda() string {
	return map[string]string{
		"linux/amd64":  "linux-64",
		"linux/arm64":  "linux-aarch64",
		"darwin/amd64": "osx-64",
		"darwin/arm64": "osx-arm64",
	}[p.String()]
}

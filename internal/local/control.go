package local

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
)

var errOtherVersion = errors.New(
	"the platform was started by another version of croft; run croft down first, with --server for a server")

// controlSocket is in a folder of its own that only croft's user can enter: secrets pass through it.
func (s State) controlSocket() string {
	return filepath.Join(s.sockets(), ".control", "socket")
}

func (s State) listen() (net.Listener, error) {
	if err := makeFolder(s.sockets(), 0o711); err != nil {
		return nil, err
	}
	if err := s.checkSockets(); err != nil {
		return nil, err
	}
	if err := makeFolder(filepath.Dir(s.controlSocket()), 0o700); err != nil {
		return nil, err
	}
	if err := os.Remove(s.controlSocket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return net.Listen("unix", s.controlSocket())
}

func (d *daemon) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /status", handle(d.status))
	mux.Handle("POST /reserve", handle(d.reserve))
	mux.Handle("POST /preview", handle(d.preview))
	mux.Handle("POST /apply", handle(d.apply))
	mux.Handle("POST /hold", handle(d.hold))
	mux.Handle("POST /restart", handle(d.restart))
	mux.HandleFunc("POST /pause", d.servePause)
	mux.Handle("POST /resume", handle(d.resume))
	mux.HandleFunc("POST /run", d.serveRun)
	mux.Handle("POST /process", handle(d.process))
	mux.Handle("POST /entrances", handle(d.heldEntrances))
	mux.Handle("POST /certificates", handle(d.certificates))
	mux.Handle("POST /images", handle(d.images))
	mux.Handle("POST /engine", handle(d.startEngine))
	mux.Handle("POST /test-alerts", handle(d.testAlerts))
	mux.Handle("POST /start-failure", handle(d.noteStartFailure))
	mux.Handle("POST /stop", handle(func(context.Context, struct{}) (struct{}, error) {
		d.quit()
		return struct{}{}, nil
	}))
	return mux
}

// handle serves a function as JSON over HTTP.
func handle[In, Out any](f func(context.Context, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil {
			http.Error(w, errOtherVersion.Error(), http.StatusBadRequest)
			return
		}
		out, err := f(r.Context(), in)
		if err != nil {
			code := http.StatusInternalServerError
			if errors.Is(err, ErrStopping) {
				code = http.StatusServiceUnavailable
			}
			http.Error(w, err.Error(), code)
			return
		}
		_ = json.NewEncoder(w).Encode(out) // the client has gone
	}
}

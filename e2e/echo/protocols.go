package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
)

// serve speaks one protocol and no other: "h2c", "https" with a certificate that nobody trusts, or else HTTP/1.1.
func serve(protocol, address string, handler http.Handler) error {
	switch protocol {
	case "h2c":
		server := &http.Server{Addr: address, Handler: handler, Protocols: new(http.Protocols)}
		server.Protocols.SetUnencryptedHTTP2(true)
		return server.ListenAndServe()
	case "https":
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		(&httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}).StartTLS()
		select {}
	}
	return http.ListenAndServe(address, handler)
}

// converse answers each line as it arrives and ends with a trailer, as a gRPC stream does.
func converse(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/grpc")
	for lines := bufio.NewScanner(r.Body); lines.Scan(); {
		fmt.Fprintln(w, r.Proto, lines.Text())
		_ = http.NewResponseController(w).Flush() // the client reports what it did not get
	}
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
}

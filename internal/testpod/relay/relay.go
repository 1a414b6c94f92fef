// Package relay joins the sockets on the two sides of a network namespace.
package relay

import (
	"io"
	"net"
)

// Serve forwards each connection to an address, until the listener is closed.
func Serve(listener net.Listener, network, address string) {
	for {
		caller, err := listener.Accept()
		if err != nil {
			return
		}
		go Forward(caller, network, address)
	}
}

// Forward copies both ways, and closes both connections when either ends.
func Forward(caller net.Conn, network, address string) {
	defer caller.Close()
	server, err := net.Dial(network, address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, caller) // the two ends report a broken connection
	}()
	_, _ = io.Copy(caller, server)
}

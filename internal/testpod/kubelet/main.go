// Kubelet is the first process of a test's Pod. It leads the Pod's network to the sockets in /sockets, runs its arguments,
// and sends that program SIGTERM when its own input ends.
package main

import (
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/ctrlgen/ctrlgen/internal/testpod/relay"
)

func main() {
	serve("tcp", "127.0.0.1:"+os.Getenv("KUBERNETES_SERVICE_PORT"), "unix", "/sockets/api")
	for port := range strings.FieldsSeq(os.Args[1]) {
		serve("unix", "/sockets/"+port, "tcp", "127.0.0.1:"+port)
	}
	container := exec.Command(os.Args[2], os.Args[3:]...)
	container.Stdout, container.Stderr = os.Stdout, os.Stderr
	if err := container.Start(); err != nil {
		log.Fatal(err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = container.Process.Signal(syscall.SIGTERM) // it may have ended
	}()
	if err := container.Wait(); err != nil {
		log.Fatal(err)
	}
}

func serve(network, address, toNetwork, toAddress string) {
	listener, err := net.Listen(network, address)
	if err != nil {
		log.Fatal(err)
	}
	go relay.Serve(listener, toNetwork, toAddress)
}

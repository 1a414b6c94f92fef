package testcluster

import (
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/internal/testpod/relay"
)

// serviceLag is how late a Service follows its replicas' probes.
const serviceLag = 2 * time.Second

// Service is a proxy on loopback that stands in for one. It gives each new connection to the next ready replica, and
// like a real one it breaks no connection when a replica turns unready.
type Service struct {
	// Port is what a webhook's configuration must name.
	Port int32

	t         testing.TB
	mu        sync.Mutex
	endpoints []string
	turn      int
}

// Service creates one that leads the API server to a proxy. It has no replica yet.
func (c *Cluster) Service(t testing.TB, namespace, name string) *Service {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	s := &Service{t: t, Port: int32(listener.Addr().(*net.TCPAddr).Port)}
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go s.forward(caller)
		}
	}()
	// The server resolves the external name, and still checks the certificate for the Service's own.
	_, err = c.Client.CoreV1().Services(namespace).Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"},
	}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *Service) forward(caller net.Conn) {
	s.mu.Lock()
	s.turn++
	endpoints, turn := slices.Clone(s.endpoints), s.turn
	s.mu.Unlock()
	if len(endpoints) == 0 {
		caller.Close()
		return
	}
	relay.Forward(caller, "tcp", endpoints[turn%len(endpoints)])
}

// Follow adds a replica, which gets connections while its probe passes, 2 seconds late.
func (s *Service) Follow(address string, probe func() error) {
	ctx := s.t.Context()
	go func() {
		for wasReady := false; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if ready := probe() == nil; ready != wasReady {
				wasReady = ready
				time.AfterFunc(serviceLag, func() { s.setEndpoint(address, ready) })
			}
		}
	}()
}

func (s *Service) setEndpoint(address string, ready bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endpoints = slices.DeleteFunc(s.endpoints, func(other string) bool { return other == address })
	if ready {
		s.endpoints = append(s.endpoints, address)
	}
}

// Has reports whether a replica gets connections.
func (s *Service) Has(address string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.endpoints, address)
}

// FreeAddress returns one on loopback that nothing listens on just now.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := freeAddress()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

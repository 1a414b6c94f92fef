package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// patience bounds each wait for the control plane, on however busy a machine.
const patience = 3 * time.Minute

// Options configure Start. The zero value is usable.
type Options struct {
	// CRDs are files or folders whose CustomResourceDefinitions are installed
	// before Start returns. Default: none.
	CRDs []string
	// Etcd is the path of the etcd binary. Default: found like kube-apiserver.
	Etcd string
	// APIServerFlags are added to kube-apiserver's flags, by name without
	// dashes. Default: none.
	APIServerFlags map[string]string
	// Progress is told when binaries must be downloaded. Default: nobody is.
	Progress io.Writer
}

// Server is a running control plane. Its methods are safe for concurrent use.
type Server struct {
	dir    string
	finder finder
	admin  *rest.Config
	client kubernetes.Interface

	mu        sync.Mutex
	plane     envtest.ControlPlane
	etcd      *tether
	apiServer *tether // nil while the API server is down
	collector *collector
	stopped   bool
}

var errStopped = errors.New("the control plane has been stopped")

// Start starts etcd and kube-apiserver and returns when they are ready. ctx
// bounds the start only: the servers run until Stop or the end of the process.
func Start(ctx context.Context, o Options) (*Server, error) {
	f := newFinder(o.Progress)
	apiServer, err := f.find(ctx, apiServerBinary)
	if err != nil {
		return nil, err
	}
	if o.Etcd == "" {
		if o.Etcd, err = f.find(ctx, etcdBinary); err != nil {
			return nil, err
		}
	}
	// Another process can take a port between its choice and its use.
	const attempts = 3
	var s *Server
	for attempt := 1; ; attempt++ {
		s = &Server{finder: f}
		if err = s.start(ctx, apiServer, o); err == nil {
			break
		}
		err = errors.Join(err, s.Stop())
		if attempt == attempts || ctx.Err() != nil {
			return nil, err
		}
	}
	if err := s.InstallCRDs(ctx, o.CRDs...); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// start drives envtest's two servers directly. Its Environment would obey
// USE_EXISTING_CLUSTER and write to controller-runtime's global logger.
func (s *Server) start(ctx context.Context, apiServer string, o Options) (err error) {
	if s.dir, err = os.MkdirTemp("", "ctrlgen-controlplane-"); err != nil {
		return err
	}
	if s.etcd, err = newTether(s.dir, etcdBinary, o.Etcd, true); err != nil {
		return err
	}
	etcd := &envtest.Etcd{
		Path: s.etcd.path, Out: s.etcd.stdout, Err: s.etcd.stderr,
		DataDir: filepath.Join(s.dir, "data"), StartTimeout: patience, StopTimeout: patience,
	}
	s.plane.Etcd = etcd
	if err := s.etcd.launch(ctx, etcd.Start); err != nil {
		return err
	}

	api := &envtest.APIServer{EtcdURL: etcd.URL, CertDir: s.dir, StartTimeout: patience, StopTimeout: patience}
	s.plane.APIServer = api
	// Left alone, the server looks for a public address, and fails offline.
	api.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	for name, value := range o.APIServerFlags {
		api.Configure().Set(name, value)
	}
	if err := s.launchAPIServer(ctx, apiServer); err != nil {
		return err
	}
	if s.admin, err = s.addUser("admin", "system:masters"); err != nil {
		return err
	}
	if s.client, err = kubernetes.NewForConfig(s.admin); err != nil {
		return err
	}
	if err := WriteKubeconfig(s.Kubeconfig(), s.admin); err != nil {
		return err
	}
	return s.waitUntilReady(ctx)
}

func (s *Server) launchAPIServer(ctx context.Context, binary string) (err error) {
	if s.apiServer, err = newTether(s.dir, apiServerBinary, binary, false); err != nil {
		return err
	}
	api := s.plane.APIServer
	api.Path, api.Out, api.Err = s.apiServer.path, s.apiServer.stdout, s.apiServer.stderr
	return s.apiServer.launch(ctx, api.Start)
}

func (s *Server) waitUntilReady(ctx context.Context) error {
	return eventually(ctx, "the API server to be ready", func(ctx context.Context) error {
		if err := s.client.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
			return err
		}
		_, err := s.client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		return err
	})
}

// Config returns a new copy of an administrator's configuration, with no
// client-side rate limit.
func (s *Server) Config() *rest.Config { return rest.CopyConfig(s.admin) }

// Kubeconfig returns the path of an administrator's kubeconfig file, which
// lasts until Stop.
func (s *Server) Kubeconfig() string { return filepath.Join(s.dir, "kubeconfig") }

// Restart kills the API server and starts it again, with the same data, address
// and credentials. If whileDown is not nil, it is called in between, and must
// not call the methods of s that start or stop something or add a user.
func (s *Server) Restart(ctx context.Context, whileDown func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return errStopped
	}
	s.stopAPIServer()
	if whileDown != nil {
		whileDown()
	}
	binary, err := s.finder.find(ctx, apiServerBinary)
	if err != nil {
		return err
	}
	if err := s.launchAPIServer(ctx, binary); err != nil {
		return err
	}
	return s.waitUntilReady(ctx)
}

// stopAPIServer kills, because a graceful end waits a minute for open watches.
func (s *Server) stopAPIServer() {
	if s.apiServer == nil {
		return
	}
	s.apiServer.cut()
	_ = s.plane.APIServer.Stop() // Waits for the end. Its signal may find the process gone.
	s.apiServer = nil
}

// Stop ends every process and removes the data. Further calls do nothing.
func (s *Server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return nil
	}
	s.stopped = true
	if s.collector != nil {
		s.collector.stop()
	}
	s.stopAPIServer()
	if s.etcd != nil {
		s.etcd.cut()
		_ = s.plane.Etcd.Stop() // As for the API server.
	}
	return os.RemoveAll(s.dir)
}

// eventually calls try until it succeeds, and else reports its last complaint.
func eventually(ctx context.Context, what string, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w", what, ctx.Err(), err)
		case <-time.After(25 * time.Millisecond):
		}
	}
}

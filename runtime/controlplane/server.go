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

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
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
	// APIServerFlags are added to kube-apiserver's flags, or replace them, by name
	// without dashes. client-ca-file is not replaced, and secure-port and cert-dir are
	// an error, since clients depend on them. Default: none.
	APIServerFlags map[string]string
	// Progress is told when binaries must be downloaded. Default: nobody is.
	Progress io.Writer
}

// Server is a running control plane. Its methods are safe for concurrent use.
type Server struct {
	finder    *finder
	dir       string
	authority *authority
	port      int      // of the API server
	launch    *program // of the API server, which Restart runs again
	admin     *rest.Config
	client    kubernetes.Interface

	mu                                 sync.Mutex
	etcd, apiServer, controllerManager *process // nil until started
	stopped                            bool
}

var errStopped = errors.New("the control plane has been stopped")

// Start starts etcd and kube-apiserver and returns when they are ready. ctx
// bounds the start only: the servers run until Stop or the end of the process.
func Start(ctx context.Context, o Options) (*Server, error) {
	if err := checkFlags(o.APIServerFlags); err != nil {
		return nil, err
	}
	f := newFinder(o.Progress)
	apiServer, err := f.find(ctx, apiServerBinary)
	if err != nil {
		return nil, err
	}
	if o.Etcd == "" {
		o.Etcd, err = f.find(ctx, etcdBinary)
		if err != nil {
			return nil, err
		}
	}
	// Another process can take a port between its choice and its use. That ends a server at once, so a timeout is not retried.
	const attempts = 3
	var s *Server
	for attempt := 1; ; attempt++ {
		s = &Server{finder: f}
		err := s.start(ctx, apiServer, o)
		if err == nil {
			break
		}
		err = errors.Join(err, s.Stop())
		if attempt == attempts || ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded) {
			return nil, err
		}
	}
	if err := s.InstallCRDs(ctx, o.CRDs...); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// start leaves it to Stop to clean up after a failure.
func (s *Server) start(ctx context.Context, apiServer string, o Options) (err error) {
	s.dir, err = os.MkdirTemp("", "ctrlgen-controlplane-")
	if err != nil {
		return err
	}
	etcdURL, err := s.startEtcd(ctx, o.Etcd)
	if err != nil {
		return err
	}
	if err := s.configureAPIServer(apiServer, etcdURL, o.APIServerFlags); err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	if err := s.startAPIServer(ctx); err != nil {
		return err
	}
	return s.aggregateRoles(ctx)
}

// connect makes the administrator's configuration, client and kubeconfig. It sends no request.
func (s *Server) connect() (err error) {
	s.admin, err = s.configFor("admin", "system:masters")
	if err != nil {
		return err
	}
	s.client, err = kubernetes.NewForConfig(s.admin)
	if err != nil {
		return err
	}
	return WriteKubeconfig(s.Kubeconfig(), s.admin)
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
	s.apiServer.stop()
	if whileDown != nil {
		whileDown()
	}
	return s.startAPIServer(ctx)
}

// Stop ends every process and removes the data. Further calls do nothing.
func (s *Server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return nil
	}
	s.stopped = true
	s.controllerManager.stop()
	s.apiServer.stop()
	s.etcd.stop()
	return os.RemoveAll(s.dir)
}

// eventually calls try until it succeeds, and otherwise reports its last error.
func eventually(ctx context.Context, what string, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if !await.Receive(ctx, time.After(25*time.Millisecond)) {
			return fmt.Errorf("waiting for %s: %w: %w", what, ctx.Err(), err)
		}
	}
}

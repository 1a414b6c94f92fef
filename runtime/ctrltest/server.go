package ctrltest

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

// controllerUser is the name under which the controller runs. One that is deployed for chosen namespaces runs as
// wideUser in a test for all.
const (
	controllerUser = "controller"
	wideUser       = "controller-of-all-namespaces"
)

// servers holds a *server for each serverKey. Sharing between the tests of a
// package without a TestMain takes this one global.
var servers sync.Map

type serverKey struct {
	root              string
	garbageCollection bool
}

// A server is a control plane that is set up for a project.
type server struct {
	mu        sync.Mutex
	err       error // of the start, which is not tried again for each test
	plane     *controlplane.Server
	users     map[string]*rest.Config
	grants    []grant
	installed map[string]bool

	conversions conversions
}

func sharedServer(key serverKey) *server {
	s, _ := servers.LoadOrStore(key, new(server))
	return s.(*server)
}

// prepare starts the server if this is its first test, and adds crds and what o asks for.
func (s *server) prepare(ctx context.Context, p project, o options, crds []*definition) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.plane == nil && s.err == nil {
		s.err = s.start(ctx, p)
	}
	if s.err != nil {
		return s.err
	}
	if name := s.userName(o); s.users[name] == nil {
		if err := s.addUser(ctx, name); err != nil {
			return fmt.Errorf("%s: %w", p.rbac, err)
		}
	}
	for _, path := range o.crds {
		if !s.installed[path] {
			if err := s.plane.InstallCRDs(ctx, path); err != nil {
				return err
			}
			s.installed[path] = true
		}
	}
	if err := s.plane.ApplyCRDs(ctx, s.conversions.direct(crds...)...); err != nil {
		return err
	}
	if o.garbageCollection {
		return s.plane.StartGarbageCollector(ctx)
	}
	return nil
}

func (s *server) start(ctx context.Context, p project) (err error) {
	s.grants, err = p.grants()
	if err != nil {
		return err
	}
	crds, err := manifest.ReadCRDs(p.crds...)
	if err != nil {
		return fmt.Errorf("reading CRDs: %w", err)
	}
	s.plane, err = controlplane.Start(ctx, controlplane.Options{Progress: os.Stderr})
	if err == nil {
		err = s.plane.ApplyCRDs(ctx, s.conversions.direct(crds...)...)
	}
	if err != nil {
		return err
	}
	s.installed, s.users = map[string]bool{}, map[string]*rest.Config{}
	return nil
}

func (s *server) userName(o options) string {
	reconcilesEverywhere := func(g grant) bool { return g.everywhere && g.recordsEvents() }
	if o.allNamespaces && slices.ContainsFunc(s.grants, grant.recordsEvents) && !slices.ContainsFunc(s.grants, reconcilesEverywhere) {
		return wideUser
	}
	return controllerUser
}

// user returns the controller's, once the server is prepared for o.
func (s *server) user(o options) *rest.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.users[s.userName(o)]
}

func (s *server) addUser(ctx context.Context, name string) (err error) {
	for _, g := range s.grants {
		switch {
		case g.everywhere, name == wideUser && g.recordsEvents():
			err = s.plane.Grant(ctx, name, metav1.NamespaceAll, g.rules...)
		case g.namespace != "":
			err = s.createNamespace(ctx, g.namespace)
			if err == nil || apierrors.IsAlreadyExists(err) {
				err = s.plane.Grant(ctx, name, g.namespace, g.rules...)
			}
		}
		if err != nil {
			return err
		}
	}
	s.users[name], err = s.plane.User(ctx, name)
	return err
}

func (s *server) createNamespace(ctx context.Context, name string) error {
	client, err := corev1client.NewForConfig(s.plane.Config())
	if err == nil {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		_, err = client.Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	}
	return err
}

// grantLocalRoles grants the project's namespaced roles in a test's namespace, as if the
// manager were deployed there.
func (s *server) grantLocalRoles(ctx context.Context, o options, namespace string) error {
	for _, g := range s.grants {
		if !g.everywhere {
			if err := s.plane.Grant(ctx, s.userName(o), namespace, g.rules...); err != nil {
				return err
			}
		}
	}
	return nil
}

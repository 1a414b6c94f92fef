// Package testcluster gives this repository's tests real API servers, started on
// first use and shared by the tests of a package. They end with the test process,
// so no TestMain is needed.
package testcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/internal/checkout"
	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

// Path is the way in which a server lets a cache fill.
type Path string

const (
	// List refuses streaming lists, so clients fall back to LIST.
	List Path = "list"
	// Streaming sends the initial objects on the watch.
	Streaming Path = "streaming"
)

// Cluster is a running server, with an administrator's clients.
type Cluster struct {
	*controlplane.Server
	Path    Path
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Etcd is nil unless the cluster is [Restorable].
	Etcd *Etcd
}

var shared = map[Path]func() (*Cluster, error){
	List:      sync.OnceValues(func() (*Cluster, error) { return start(List) }),
	Streaming: sync.OnceValues(func() (*Cluster, error) { return start(Streaming) }),
}

// Shared returns the package's server for a path.
func Shared(t testing.TB, path Path) *Cluster {
	t.Helper()
	c, err := shared[path]()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// Private starts a server that ends with the test: one that it may restart.
func Private(t testing.TB, path Path) *Cluster {
	t.Helper()
	c, err := start(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// Restorable is Private, on an etcd that can be saved and restored.
func Restorable(t testing.TB, path Path) *Cluster {
	t.Helper()
	etcd, err := StartEtcd(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c, err := connect(path, controlplane.Options{Progress: os.Stderr, APIServerFlags: map[string]string{
		"etcd-servers":  etcd.URL,
		"feature-gates": fmt.Sprint("WatchList=", path == Streaming),
	}})
	if err != nil {
		t.Fatal(errors.Join(err, etcd.Stop()))
	}
	c.Etcd = etcd
	t.Cleanup(func() {
		if err := errors.Join(c.Stop(), etcd.Stop()); err != nil {
			t.Error(err)
		}
	})
	return c
}

// BothPaths runs test as a subtest on each shared server.
func BothPaths(t *testing.T, test func(*testing.T, *Cluster)) {
	t.Helper()
	for _, path := range []Path{List, Streaming} {
		t.Run(string(path), func(t *testing.T) { test(t, Shared(t, path)) })
	}
}

func start(path Path) (*Cluster, error) {
	// Whether this gate is on by default varies with the server's version.
	o := controlplane.Options{
		Progress:       os.Stderr,
		APIServerFlags: map[string]string{"feature-gates": "WatchList=true"},
	}
	var err error
	if path == Streaming {
		o.Etcd, err = streamingEtcd()
		if err != nil {
			return nil, err
		}
	}
	c, err := connect(path, o)
	if err != nil || path == Streaming || c.refusesStreams() {
		return c, err
	}
	// The installed etcd is new enough to stream, unlike conda-forge's 3.4, or the server does not ask.
	if err := c.Stop(); err != nil {
		return nil, err
	}
	o.APIServerFlags["feature-gates"] = "WatchList=false"
	return connect(path, o)
}

func connect(path Path, o controlplane.Options) (*Cluster, error) {
	server, err := controlplane.Start(context.Background(), o)
	if err != nil {
		return nil, err
	}
	return &Cluster{
		Server:  server,
		Path:    path,
		Client:  kubernetes.NewForConfigOrDie(server.Config()),
		Dynamic: dynamic.NewForConfigOrDie(server.Config()),
	}, nil
}

// refusesStreams reports whether the server refuses every streaming list. Before 1.31 it does not check that its etcd
// can serve one, and then answers some and not others.
func (c *Cluster) refusesStreams() bool {
	info, err := c.Client.Discovery().ServerVersion()
	return err == nil && version.MustParse(info.GitVersion).AtLeast(version.MajorMinor(1, 31)) && !c.streams()
}

// streams reports whether the server answers a streaming list with an object.
func (c *Cluster) streams() bool {
	w, err := c.Client.CoreV1().Namespaces().Watch(context.Background(), metav1.ListOptions{
		SendInitialEvents: new(true), AllowWatchBookmarks: true, TimeoutSeconds: new(int64(60)),
		ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
	})
	if err != nil {
		return false
	}
	defer w.Stop()
	_, ok := (<-w.ResultChan()).Object.(*corev1.Namespace)
	return ok
}

// streamingEtcd builds the etcd that hack/go.mod pins, unless Go has it cached.
func streamingEtcd() (string, error) {
	cmd := exec.Command("go", "tool", "-n", "go.etcd.io/etcd/server/v3")
	cmd.Dir = checkout.Path("hack")
	cmd.Stderr = os.Stderr
	// The run that builds the tool may print a temporary path; the next prints the cache's.
	if _, err := cmd.Output(); err != nil {
		return "", fmt.Errorf("building etcd: %w; fix what `go -C hack tool -n go.etcd.io/etcd/server/v3` reports", err)
	}
	again := exec.Command(cmd.Path, cmd.Args[1:]...)
	again.Dir = cmd.Dir
	out, err := again.Output()
	return strings.TrimSpace(string(out)), err
}

// Namespace creates a namespace with a new name.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "test-" + rand.String(8)}}
	if _, err := c.Client.CoreV1().Namespaces().Create(t.Context(), ns, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	return ns.Name
}

// Proxy returns a fault proxy that lasts for the test. It acts as the user of
// upstream, or as the administrator if that is nil.
func (c *Cluster) Proxy(t testing.TB, upstream *rest.Config) *faultproxy.Proxy {
	t.Helper()
	if upstream == nil {
		upstream = c.Config()
	}
	p, err := faultproxy.New(upstream)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// Rule is shorthand for an RBAC rule on one resource.
func Rule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

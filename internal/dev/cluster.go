package dev

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

// cluster is the API server that the loop works on.
type cluster struct {
	host string
	// local is true for a server that the loop has started.
	local bool
	// kubeconfig is a file with this cluster alone, and namespace is that of its context.
	kubeconfig, namespace string
	objects               dynamic.Interface
	discovery             discovery.DiscoveryInterface

	installCRDs func(ctx context.Context, paths []string) error
	close       func() error
}

func (l *loop) connect(ctx context.Context) (*cluster, error) {
	if l.Kubeconfig == "" && l.Context == "" {
		return l.startLocal(ctx)
	}
	return l.joinReal()
}

func newCluster(config *rest.Config, kubeconfig, namespace string) (c *cluster, err error) {
	c = &cluster{host: config.Host, kubeconfig: kubeconfig, namespace: namespace}
	config.QPS = -1
	c.objects, err = dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c.discovery, err = discovery.NewDiscoveryClientForConfig(config)
	return c, err
}

func (l *loop) startLocal(ctx context.Context) (*cluster, error) {
	l.sayf("starting a local API server")
	server, err := controlplane.Start(ctx, controlplane.Options{Progress: l.Stderr})
	if err != nil {
		return nil, err
	}
	c, err := newCluster(server.Config(), server.Kubeconfig(), "default")
	if err != nil {
		_ = server.Stop() // the first error is the one to report
		return nil, err
	}

	// The garbage collector is slow to notice new kinds, so it starts after the first CRDs, and nobody waits for it.
	ctx, cancel := context.WithCancel(ctx)
	var starting sync.WaitGroup
	startCollector := sync.OnceFunc(func() {
		starting.Go(func() {
			if err := server.StartGarbageCollector(ctx); err != nil && ctx.Err() == nil {
				l.sayf("children will outlive their owners, because there is no garbage collector: %v", err)
			}
		})
	})
	c.local = true
	c.installCRDs = func(ctx context.Context, paths []string) error {
		defer startCollector()
		crds, err := l.directConversions(paths)
		if err != nil {
			return err
		}
		return server.ApplyCRDs(ctx, crds...)
	}
	c.close = func() error {
		cancel()
		starting.Wait()
		return server.Stop()
	}
	return c, nil
}

// joinReal copies the chosen context into a file of its own, so that a later `kubectl config use-context` cannot send
// a restarted manager to another cluster.
func (l *loop) joinReal() (*cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = l.Kubeconfig
	file, err := rules.Load()
	if err != nil {
		return nil, err
	}
	if l.Context != "" {
		file.CurrentContext = l.Context
	}
	if err := clientcmdapi.MinifyConfig(file); err != nil {
		return nil, fmt.Errorf("%w\n\t`kubectl config get-contexts` lists the values of --context", err)
	}
	kubeconfig := filepath.Join(l.scratch, "kubeconfig")
	if err := clientcmd.WriteToFile(*file, kubeconfig); err != nil {
		return nil, err
	}
	chosen := clientcmd.NewDefaultClientConfig(*file, nil)
	config, err := chosen.ClientConfig()
	if err != nil {
		return nil, err
	}
	namespace, _, err := chosen.Namespace()
	if err != nil {
		return nil, err
	}
	c, err := newCluster(config, kubeconfig, namespace)
	if err != nil {
		return nil, err
	}
	if _, err := c.discovery.ServerVersion(); err != nil {
		return nil, fmt.Errorf("cannot reach the cluster of context %s: %w", file.CurrentContext, err)
	}
	l.sayf("using the cluster of context %s; the CRDs and samples will stay there", file.CurrentContext)
	c.installCRDs = l.applyCRDs
	c.close = func() error { return nil }
	return c, nil
}

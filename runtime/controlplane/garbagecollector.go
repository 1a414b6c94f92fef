package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// collector is a running kube-controller-manager.
type collector struct {
	tether *tether
	cmd    *exec.Cmd
	exited chan struct{}
}

// StartGarbageCollector runs kube-controller-manager's garbage collector and
// namespace controller until Stop, and returns once an orphan has been collected.
// Further calls do nothing. Install CRDs first: the collector notices later ones
// only every 30 seconds.
func (s *Server) StartGarbageCollector(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return errStopped
	}
	if s.collector != nil {
		return nil
	}
	binary, err := s.finder.find(ctx, collectorBinary)
	if err != nil {
		return err
	}
	t, err := newTether(s.dir, collectorBinary, binary, false)
	if err != nil {
		return err
	}
	cmd := exec.Command(t.path, "--kubeconfig="+s.Kubeconfig(), "--secure-port=0", "--leader-elect=false",
		"--controllers=garbagecollector,namespace", "--kube-api-qps=500", "--kube-api-burst=1000")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = t.stdout, t.stderr, detached()
	if err := cmd.Start(); err != nil {
		t.cut()
		return fmt.Errorf("starting %s: %w", collectorBinary, err)
	}
	c := &collector{tether: t, cmd: cmd, exited: make(chan struct{})}
	alive, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_ = cmd.Wait() // Its log says more than its status.
		cancel()
		close(c.exited)
	}()
	if err := t.launch(ctx, func() error { return s.waitForCollection(alive) }); err != nil {
		c.stop()
		return err
	}
	s.collector = c
	return nil
}

func (s *Server) waitForCollection(ctx context.Context) error {
	configMaps := s.client.CoreV1().ConfigMaps(metav1.NamespaceDefault)
	orphan, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		GenerateName:    "orphan-",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: uuid.NewUUID()}},
	}}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return eventually(ctx, "an orphan to be collected", func(ctx context.Context) error {
		switch _, err := configMaps.Get(ctx, orphan.Name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			return nil
		case err != nil:
			return err
		}
		return errors.New("it is still there")
	})
}

func (c *collector) stop() {
	c.tether.cut()
	if runtime.GOOS == "windows" {
		_ = c.cmd.Process.Kill() // It may have ended already.
	}
	<-c.exited
}

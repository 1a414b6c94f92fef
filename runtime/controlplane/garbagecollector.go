package controlplane

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
)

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
	if s.controllerManager != nil {
		return nil
	}
	binary, err := s.finder.find(ctx, controllerManagerBinary)
	if err != nil {
		return err
	}
	running, err := program{name: controllerManagerBinary, binary: binary, dir: s.dir, args: []string{
		"--kubeconfig=" + s.Kubeconfig(),
		"--controllers=garbagecollector,namespace",
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
	}}.start()
	if err != nil {
		return err
	}
	if err := running.await(ctx, s.waitForCollection); err != nil {
		running.stop()
		return err
	}
	s.controllerManager = running
	return nil
}

func (s *Server) waitForCollection(ctx context.Context) error {
	configMaps := s.client.CoreV1().ConfigMaps(metav1.NamespaceDefault)
	absentOwner := metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: uuid.NewUUID()}
	meta := metav1.ObjectMeta{GenerateName: "orphan-", OwnerReferences: []metav1.OwnerReference{absentOwner}}
	orphan, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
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

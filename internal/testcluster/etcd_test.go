package testcluster

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestARestoreUndoesWhatFollowedTheSnapshot(t *testing.T) {
	t.Parallel()
	c := Restorable(t, Streaming)
	kept := c.Namespace(t)
	snapshot, err := c.Etcd.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	undone := c.Namespace(t)
	if err := c.Etcd.Restore(t.Context(), c.Server, snapshot); err != nil {
		t.Fatal(err)
	}
	_, keptErr := c.Client.CoreV1().Namespaces().Get(t.Context(), kept, metav1.GetOptions{})
	_, undoneErr := c.Client.CoreV1().Namespaces().Get(t.Context(), undone, metav1.GetOptions{})
	if keptErr != nil || !apierrors.IsNotFound(undoneErr) {
		t.Errorf("the namespace from before the snapshot: %v; the one from after it: %v", keptErr, undoneErr)
	}
}

package conversion

import (
	"slices"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/migration"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// Migrate has the leader rewrite the objects of a CRD, such as widgets.shop.example.com, whenever some may be stored in
// another version than the storage version. It then trims the CRD's status.storedVersions. It also moves the entries of
// managedFields off the versions that are no longer served.
//
// It needs to list and patch the objects of the whole cluster, to get and patch the CRD, and to patch its status.
// A second call for a CRD does nothing.
func Migrate(g *controller.Group, crd string) error {
	slot, name := serving.Of(g), "migration of "+crd
	if slices.ContainsFunc(slot.LeaderTasks, func(task serving.Task) bool { return task.Name == name }) {
		return nil
	}
	client, err := kube.NewUnthrottledClient(g.Config())
	if err != nil {
		return err
	}
	m := &migration.Migrator{Client: client, CRD: crd, Pace: migration.DefaultPace(), Narrowed: slot.Narrowed}
	slot.LeaderTasks = append(slot.LeaderTasks, serving.Task{Name: name, Run: m.Run})
	return nil
}

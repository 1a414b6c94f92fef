package conversion

import (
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
func Migrate(g *controller.Group, crd string) error {
	client, err := kube.NewUnthrottledClient(g.Config())
	if err != nil {
		return err
	}
	m := &migration.Migrator{Client: client, CRD: crd, Pace: migration.DefaultPace(), Narrowed: serving.Of(g).Narrowed}
	slot := serving.Of(g)
	slot.LeaderTasks = append(slot.LeaderTasks, serving.Task{Name: "migration of " + crd, Run: m.Run})
	return nil
}

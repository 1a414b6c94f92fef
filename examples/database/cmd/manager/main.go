// The manager runs the controllers of database. A new controller needs no edit here.
package main

import (
	"flag"
	"os"

	"github.com/ctrlgen/ctrlgen/runtime/manager"

	"github.com/ctrlgen/ctrlgen/examples/database/internal/controller"
)

func main() {
	// Hand values to a reconciler through fields of its own, for example:
	//
	//	flag.StringVar(&reconcilers.Backup.Region, "region", "", "the region to work in")
	var reconcilers controller.Reconcilers

	os.Exit(manager.Main(flag.CommandLine, manager.Options{Name: "database"}, func(m *manager.Manager) error {
		// The flags are parsed by now. Add checks, collectors and tasks to m here.
		return controller.Setup(m.Group(), &reconcilers)
	}))
}

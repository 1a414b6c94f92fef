// The manager runs the soak's controller.
package main

import (
	"flag"
	"os"

	"github.com/ctrlgen/ctrlgen/bench/soak/orders/internal/controller"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

func main() {
	var reconcilers controller.Reconcilers
	flag.StringVar((*string)(&reconcilers.Order.Store), "store", "", "the `folder` of the external store")
	flag.StringVar(&reconcilers.Order.Break, "break", "", "a `mistake` to make on purpose")

	os.Exit(manager.Main(flag.CommandLine, manager.Options{Name: "orders"}, func(m *manager.Manager) error {
		return controller.Setup(m.Group(), &reconcilers)
	}))
}

// This manager runs the controller widget alone.
package main

import (
	"flag"
	"os"

	"github.com/ctrlgen/ctrlgen/bench/shop/internal/controller/widget"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

func main() {
	os.Exit(manager.Main(flag.CommandLine, manager.Options{Name: "shop"}, func(m *manager.Manager) error {
		return widget.Setup(m.Group(), &widget.Reconciler{})
	}))
}

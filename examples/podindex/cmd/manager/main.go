// The manager runs the controllers of podindex.
package main

import (
	"errors"
	"flag"
	"os"
	"time"

	"github.com/ctrlgen/ctrlgen/examples/podindex/internal/controller"
	"github.com/ctrlgen/ctrlgen/examples/podindex/internal/controller/node"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

func main() {
	var reconcilers controller.Reconcilers
	reconcilers.Node = node.Reconciler{Pods: &reconcilers.Pod, Weights: node.NewWeights()}
	flag.DurationVar(&reconcilers.Pod.Remind, "remind", time.Minute, "how often a pending Pod is logged, at level debug")

	os.Exit(manager.Main(flag.CommandLine, manager.Options{Name: "podindex"}, func(m *manager.Manager) error {
		return errors.Join(m.Metrics().Register(reconcilers.Node.Weights), controller.Setup(m.Group(), &reconcilers))
	}))
}

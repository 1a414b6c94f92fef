// Command ctrlgen reads Kubernetes API definitions, as Go types or CRD YAML, and writes everything that a controller
// needs except its business logic.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	_ "github.com/ctrlgen/ctrlgen/cmd/ctrlgen/internal/ballast" // fewer garbage collections
	"github.com/ctrlgen/ctrlgen/generator"
)

// The exit codes.
const (
	exitDone      = 0
	exitDifferent = 1
	exitError     = 2
)

// errDifferent ends a run of --check that has shown a difference.
var errDifferent = errors.New("generated files are out of date: run `ctrlgen generate`")

// errStaleCopy ends a run of --check whose only difference is in files that generate does not write.
var errStaleCopy = errors.New("copies of generated CRDs are out of date")

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	err := rootCommand().ExecuteContext(ctx)
	if err == nil {
		return exitDone
	}
	if _, positioned := errors.AsType[*generator.Error](err); positioned {
		fmt.Fprintln(os.Stderr, err)
	} else {
		fmt.Fprintln(os.Stderr, "ctrlgen:", err)
	}
	if errors.Is(err, errDifferent) || errors.Is(err, errStaleCopy) || errors.Is(err, errIncompatible) {
		return exitDifferent
	}
	return exitError
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "ctrlgen",
		Short:         "Write a Kubernetes controller's clients, manifests and wiring from its API types or CRDs",
		Example:       "  ctrlgen init example.com/shop shop --kind Widget --group shop.example.com\n  ctrlgen generate",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\n\t`%s --help` lists the flags", err, cmd.CommandPath())
	})
	root.AddCommand(generateCommand())
	root.AddCommand(initCommand(), adoptCommand(), addCommand(), compatCommand(), devCommand(), explainCommand())
	root.AddCommand(markersCommand(), versionCommand())
	addBuiltins(root)
	return root
}

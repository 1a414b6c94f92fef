package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ctrlgen/ctrlgen/internal/dev"
)

func devCommand() *cobra.Command {
	opts := dev.Options{Stdout: os.Stdout, Stderr: os.Stderr}
	cmd := &cobra.Command{
		Use:   "dev [flags] [-- MANAGER-FLAG...]",
		Short: "Run the manager on a local API server, and restart it on every save",
		Long: `Dev starts kube-apiserver and etcd on loopback, installs the CRDs and the samples
in config/samples, prints a kubeconfig for kubectl, and runs the manager.

On every save it generates, builds and restarts, and the objects stay. After an
error the last good build keeps running. Ctrl-C stops everything. The build has
no tables for a debugger, unless $GOFLAGS sets -ldflags or -gcflags.

It uses a real cluster only if --kubeconfig or --context names one. $KUBECONFIG
alone never does.`,
		Example: `  ctrlgen dev
  ctrlgen dev -- --log-level=debug
  ctrlgen dev --context kind-kind`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return errors.New("dev takes no arguments\n" +
					"\tput the manager's flags after --, as in `ctrlgen dev -- --log-level=debug`")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP) // the terminal has been closed
			defer stop()
			opts.ManagerArgs = args
			return dev.Run(ctx, opts)
		},
	}
	cmd.Flags().StringVar(&opts.Kubeconfig, "kubeconfig", "",
		"use the real cluster of this `file`, and install the CRDs and samples there")
	cmd.Flags().StringVar(&opts.Context, "context", "",
		"use the real cluster of the kubeconfig context with this `name`, likewise")
	return cmd
}

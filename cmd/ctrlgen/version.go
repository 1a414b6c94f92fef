package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ctrlgen/ctrlgen/internal/release"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version, and how this binary gives projects the runtime",
		Example:           "  ctrlgen version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), release.Current())
			return err
		},
	}
}

package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctrlgen/ctrlgen/generator"
)

func markersCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "markers [NAME]",
		Short: "Explain the markers of ctrlgen, controller-tools and code-generator",
		Long: `Markers lists every marker that ctrlgen reads. With a NAME, or a part of one, it
shows where the marker stands, what it takes, and an example.`,
		Example: `  ctrlgen markers
  ctrlgen markers ctrlgen:owns
  ctrlgen markers enum`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return generator.MarkerNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return generator.ExplainMarkers(cmd.OutOrStdout(), strings.Join(args, ""))
		},
	}
}

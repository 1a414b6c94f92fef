package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctrlgen/ctrlgen/generator"
)

func adoptCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "adopt",
		Short: "Take over the files that controller-gen and code-generator write in a repository",
		Long: `Adopt finds the deep copies, clients, CRDs, roles and webhook manifests that
controller-gen and code-generator have written, puts what it found into
ctrlgen.yaml, and generates. The repository keeps the outputs that it has, where
it has them. Its scripts are read, and never run.

It reports what it took over, what it left alone and why, each change of meaning
in a CRD or a role, and the lines of the Makefile to replace.`,
		Example: "  ctrlgen adopt --dry-run\n  ctrlgen adopt",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var adoption *generator.Adoption
			plan, err := makePlan(cmd, func(progress func(string)) (_ *generator.Plan, err error) {
				adoption, err = generator.Adopt(cmd.Context(), generator.AdoptOptions{Progress: progress})
				if err != nil {
					return nil, err
				}
				return adoption.Plan, nil
			})
			if err != nil {
				return err
			}
			if dryRun {
				report(cmd.OutOrStdout(), adoption)
				showSettings(cmd.OutOrStdout(), adoption)
				return nil
			}
			if err := plan.Apply(); err != nil {
				return err
			}
			report(cmd.OutOrStdout(), adoption)
			summarize(cmd.ErrOrStderr(), plan)
			return nil
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "write nothing, and also show the ctrlgen.yaml that would be written")
	return cmd
}

func report(w io.Writer, adoption *generator.Adoption) {
	list(w, "Taken over", adoption.TakenOver)
	list(w, "Left alone", adoption.LeftAlone)
	list(w, "Changes of meaning", adoption.ChangesOfMeaning)
	if len(adoption.ScriptEdits) == 0 {
		fmt.Fprintln(w, "Lines to replace: none found. Run `ctrlgen generate` wherever the old generators ran.")
		return
	}
	fmt.Fprintln(w, "Lines to replace:")
	for _, edit := range adoption.ScriptEdits {
		fmt.Fprintf(w, "  %s:%d\n    - %s\n", edit.Path, edit.Line, edit.Old)
		for _, command := range edit.New {
			fmt.Fprintf(w, "    + %s\n", command)
		}
		if edit.Note != "" {
			fmt.Fprintf(w, "    %s\n", edit.Note)
		}
	}
}

func list(w io.Writer, title string, items []generator.AdoptionItem) {
	if len(items) == 0 {
		fmt.Fprintf(w, "%s: none\n\n", title)
		return
	}
	fmt.Fprintf(w, "%s:\n", title)
	for _, item := range items {
		fmt.Fprintf(w, "  %s: %s\n", item.Path, item.Message)
		for _, detail := range item.Details {
			fmt.Fprintf(w, "    %s\n", detail)
		}
	}
	fmt.Fprintln(w)
}

func showSettings(w io.Writer, adoption *generator.Adoption) {
	for _, change := range adoption.Plan.Changes() {
		if change.Path != "ctrlgen.yaml" {
			continue
		}
		fmt.Fprintln(w, "\nNothing was written. ctrlgen.yaml would be:")
		for line := range strings.Lines(string(change.New)) {
			fmt.Fprint(w, "  ", line)
		}
	}
}

package main

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/internal/moddiff"
)

func generateCommand() *cobra.Command {
	var opts generator.Options
	var check bool
	cmd := &cobra.Command{
		Use:   "generate [INPUT...]",
		Short: "Write deep copies, clients, listers, informers, CRDs and controller wiring",
		Long: `Generate reads the API once and writes every output.

INPUT is a Go package pattern (also of a dependency, which is only read), a CRD
file, a folder of CRD files, or - for standard input. With none, the inputs are
those in ctrlgen.yaml, or else every package of the project that holds API markers.

The exit code is 0 when done, 1 if --check finds a difference, and 2 on any error.
A run that fails changes nothing.`,
		Example: `  ctrlgen generate
  ctrlgen generate --check
  ctrlgen generate sigs.k8s.io/gateway-api/apis/v1
  ctrlgen generate crds/ --only deepcopy,register`,
		RunE: func(cmd *cobra.Command, args []string) error {
			progress := startProgress(cmd.ErrOrStderr())
			opts.Inputs, opts.Stdin, opts.Progress = args, cmd.InOrStdin(), progress.set
			plan, err := generator.Generate(cmd.Context(), opts)
			progress.stop()
			if err != nil {
				return err
			}
			for _, warning := range plan.Warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), warning)
			}
			if check {
				return showDifference(cmd.OutOrStdout(), plan)
			}
			if err := plan.Apply(); err != nil {
				return err
			}
			summarize(cmd.ErrOrStderr(), plan)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&check, "check", false, "write nothing, and exit 1 with a diff if a file is out of date")
	flags.StringVar(&opts.Output, "output", "",
		"the `folder` for the clientset, listers, informers and apply configurations (default pkg/generated)")
	flags.StringSliceVar(&opts.Only, "only", nil,
		"write and prune only these `outputs`: "+strings.Join(generator.Outputs(), ", "))
	flags.StringVar(&opts.Header, "header", "",
		"a `file` whose text starts every Go file (default hack/boilerplate.go.txt, if it exists)")
	flags.BoolVar(&opts.Strict, "strict", false, "treat warnings as errors")
	cobra.CheckErr(cmd.MarkFlagDirname("output"))
	outputs := cobra.FixedCompletions(generator.Outputs(), cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("only", outputs))
	return cmd
}

func showDifference(w io.Writer, plan *generator.Plan) error {
	if len(plan.Changes()) == 0 && len(plan.StaleCRDs) > 0 {
		return fmt.Errorf("%w: %s", errStaleCopy, strings.Join(plan.StaleCRDs, ", "))
	}
	if len(plan.Changes()) == 0 {
		return nil
	}
	if err := plan.Diff(w); err != nil {
		return err
	}
	return errDifferent
}

// summarize names the files that are now the user's, and counts the rest. A run that changes nothing is silent.
func summarize(w io.Writer, plan *generator.Plan) {
	var written, removed int
	for _, change := range plan.Changes() {
		switch {
		case change.Once:
			fmt.Fprintf(w, "created %s, which is yours to edit\n", change.Path)
		case change.New == nil:
			removed++
			if path.Ext(change.Path) == ".yaml" {
				fmt.Fprintf(w, "removed %s\n", change.Path)
			}
		case isSettings(change):
			fmt.Fprintf(w, "updated %s\n", change.Path)
			for _, line := range moddiff.Describe(change.Old, change.New) {
				fmt.Fprintf(w, "\t%s\n", line)
			}
		default:
			written++
		}
	}
	if written+removed > 0 {
		fmt.Fprintf(w, "generated files: %d written, %d removed\n", written, removed)
	}
	for _, note := range plan.Notes {
		fmt.Fprintln(w, note)
	}
	for _, step := range plan.NextSteps {
		fmt.Fprintln(w, "next,", step)
	}
	if plan.SetupInstructions != "" {
		fmt.Fprint(w, "\n", plan.SetupInstructions)
	}
}

// isSettings reports whether a change is to the user's go.mod or ctrlgen.yaml.
func isSettings(change generator.Change) bool {
	name := path.Base(change.Path)
	return (path.Ext(name) == ".mod" || name == "ctrlgen.yaml") && !bytes.HasPrefix(change.New, []byte("// Code generated"))
}

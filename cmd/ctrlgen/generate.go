package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctrlgen/ctrlgen/generator"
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
			plan, err := makePlan(cmd, func(progress func(string)) (*generator.Plan, error) {
				opts.Inputs, opts.Stdin, opts.Progress = args, cmd.InOrStdin(), progress
				return generator.Generate(cmd.Context(), opts)
			})
			if err != nil {
				return err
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

package main

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/internal/moddiff"
)

// planner calls the generator.
type planner func(progress func(activity string)) (*generator.Plan, error)

// makePlan shows progress while a plan is made, and then its warnings.
func makePlan(cmd *cobra.Command, run planner) (*generator.Plan, error) {
	progress := startProgress(cmd.ErrOrStderr())
	plan, err := run(progress.set)
	progress.stop()
	if err != nil {
		return nil, err
	}
	for _, warning := range plan.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), warning)
	}
	return plan, nil
}

// carryOut makes a plan, applies it, and says what has changed.
func carryOut(cmd *cobra.Command, run planner) (*generator.Plan, error) {
	plan, err := makePlan(cmd, run)
	if err != nil {
		return nil, err
	}
	if err := plan.Apply(); err != nil {
		return nil, err
	}
	summarize(cmd.ErrOrStderr(), plan)
	return plan, nil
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

// nextStep is a command for the user to run, with what it is for.
type nextStep struct{ command, why string }

func sayNext(cmd *cobra.Command, steps ...nextStep) {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, step := range steps {
		fmt.Fprint(w, "  ", step.command)
		if step.why != "" {
			fmt.Fprint(w, "\t# ", step.why)
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // it writes to memory
	fmt.Fprintf(cmd.OutOrStdout(), "\nNext:\n%s", &table)
}

package main

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/internal/contract"
)

// runnable returns the commands that do something, but for help and the shells of completion.
func runnable(cmd *cobra.Command) []*cobra.Command {
	var all []*cobra.Command
	for _, sub := range cmd.Commands() {
		if sub.Name() == "completion" || sub.Runnable() && !sub.HasSubCommands() && sub.Name() != "help" {
			all = append(all, sub)
		} else {
			all = append(all, runnable(sub)...)
		}
	}
	return all
}

func TestCommandsKeepTheirPromise(t *testing.T) {
	features := []string{fmt.Sprintf("exit codes: done %d, different %d, error %d", exitDone, exitDifferent, exitError)}
	for _, output := range generator.Outputs() {
		features = append(features, "output "+output)
	}
	for _, cmd := range runnable(rootCommand()) {
		features = append(features, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			features = append(features, fmt.Sprintf("%s --%s %s, default %q", cmd.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				features = append(features, fmt.Sprintf("%s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name))
			}
		})
	}
	for _, output := range []reflect.Type{reflect.TypeFor[comparisonJSON](), reflect.TypeFor[findingJSON]()} {
		for field := range output.Fields() {
			features = append(features, fmt.Sprintf("ctrlgen compat --format json prints %s, %s", field.Tag.Get("json"), field.Type.Kind()))
		}
	}
	contract.Check(t, "commands", features)
}

func TestCommandReferenceIsCurrent(t *testing.T) {
	const page = "../../docs/commands.md"
	content, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	written, _, found := strings.Cut(string(content), " -->\n")
	if !found {
		t.Fatalf("%s has no comment that starts its generated part", page)
	}
	want := written + " -->\n"
	for _, cmd := range runnable(rootCommand()) {
		about := strings.TrimSpace(cmd.Long)
		if about == "" {
			about = cmd.Short + "."
		}
		parts := []string{cmd.UseLine(), about, strings.TrimRight(cmd.LocalFlags().FlagUsagesWrapped(110), "\n"), "Examples:\n" + cmd.Example}
		want += fmt.Sprintf("\n## %s\n\n```text\n%s\n```\n", cmd.CommandPath(), strings.ReplaceAll(strings.Join(parts, "\n\n"), "\n\n\n\n", "\n\n"))
	}
	if os.Getenv("UPDATE_SCRIPTS") != "" {
		if err := os.WriteFile(page, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(content), want); diff != "" {
		t.Errorf("%s is stale; the comment in it says how to regenerate it:\n%s", page, diff)
	}
}

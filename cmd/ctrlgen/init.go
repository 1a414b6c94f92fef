package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctrlgen/ctrlgen/generator"
)

func initCommand() *cobra.Command {
	var opts generator.InitOptions
	var kind generator.NewKind
	cmd := &cobra.Command{
		Use:   "init MODULE [DIR] (--kind KIND --group GROUP | --crd PATH...)",
		Short: "Start a project with a tested controller, from a new kind or from CRD YAML",
		Long: `Init writes a whole Go module, generated and tidy, into DIR (default: the current
folder). DIR may hold hidden files and a licence, and nothing else.

With --kind, the project gets that kind's Go types and a reconciler that keeps a
ConfigMap for each object. With --crd, the YAML is copied into the project and stays
the source of the types, and its first kind gets a reconciler to fill in.

A run that fails leaves nothing behind.`,
		Example: `  ctrlgen init example.com/shop shop --kind Widget --group shop.example.com
  ctrlgen init example.com/fleet --kind Site --group fleet.example.com --version v1 --cluster
  ctrlgen init example.com/certs certs --crd certificates.yaml more-crds/`,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	crds := &pathList{argsSoFar: cmd.Flags().NArg}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		args, opts.CRDs = crds.claim(args)
		switch {
		case len(args) == 0:
			return usageError(cmd, "init needs the path of the new Go module")
		case len(args) > 2:
			return usageError(cmd, fmt.Sprintf("init takes a module and a folder, but %q is a third argument", args[2]))
		case len(args) == 2:
			opts.Dir = args[1]
		}
		opts.Module = args[0]
		if kind != (generator.NewKind{}) {
			opts.Kind = &kind
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		_, err := carryOut(cmd, func(progress func(string)) (*generator.Plan, error) {
			opts.Progress = progress
			return generator.Init(cmd.Context(), opts)
		})
		if err != nil {
			return err
		}
		var steps []nextStep
		if dir := cmp.Or(opts.Dir, "."); filepath.Clean(dir) != "." {
			steps = append(steps, nextStep{command: "cd " + shellWord(dir)})
		}
		steps = append(steps,
			nextStep{"go test ./...", "test the controller against a real API server"},
			nextStep{"ctrlgen dev", "run it on a local one, and restart on save"})
		if len(opts.CRDs) > 0 {
			steps = append(steps, nextStep{"ctrlgen add controller KIND", "reconcile another kind"})
		}
		sayNext(cmd, steps...)
		return nil
	}
	flags := cmd.Flags()
	flags.StringVar(&kind.Name, "kind", "", "the `name` of the first kind, such as Widget")
	flags.StringVar(&kind.Group, "group", "", "its API `group`, such as shop.example.com")
	flags.StringVar(&kind.Version, "version", "", "its API `version` (default v1alpha1)")
	flags.BoolVar(&kind.Cluster, "cluster", false, "make it cluster-scoped")
	flags.Var(crds, "crd", "start from the CRDs in these files and folders instead")
	cobra.CheckErr(cmd.MarkFlagFilename("crd", "yaml", "yml", "json"))
	completeNothing(cmd, "kind", "group", "version")
	return cmd
}

// pathList is a flag that also takes the paths after its value, as a shell's wildcard leaves them.
type pathList struct {
	argsSoFar func() int
	paths     []string
	// argsBefore counts the arguments that precede the flag.
	argsBefore int
}

func (l *pathList) Set(path string) error {
	if len(l.paths) == 0 {
		l.argsBefore = l.argsSoFar()
	}
	l.paths = append(l.paths, path)
	return nil
}

func (l *pathList) String() string { return strings.Join(l.paths, " ") }
func (l *pathList) Type() string   { return "PATH..." }

// claim tells the flag's paths from the module and the folder, which may stand after them.
func (l *pathList) claim(args []string) (rest, paths []string) {
	paths = slices.Clone(l.paths)
	for i, arg := range args {
		if len(l.paths) > 0 && i >= l.argsBefore && (len(rest) == 2 || arg != "." && mayHoldCRDs(arg)) {
			paths = append(paths, arg)
		} else {
			rest = append(rest, arg)
		}
	}
	return rest, paths
}

func mayHoldCRDs(name string) bool {
	entries, err := os.ReadDir(name)
	if err == nil {
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name()[0] != '.' })
	}
	_, err = os.Stat(name)
	return err == nil || slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}

// shellWord quotes a path for the user to paste.
func shellWord(s string) string {
	if strings.HasPrefix(s, "-") {
		s = "./" + s
	}
	if strings.ContainsAny(s, " \t\n'\"$`&|;<>()*?[]#~!{}") {
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	return s
}

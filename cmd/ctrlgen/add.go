package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ctrlgen/ctrlgen/generator"
)

func addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add",
		Short: "Add a kind, a controller, a webhook or a Helm chart to a project",
		Long: `Add writes the files of a new kind, controller, webhook or chart, and generates the project.
It overwrites no file of yours, and a run that fails changes nothing.`,
		Example: `  ctrlgen add api Gadget
  ctrlgen add controller Gadget`,
	}
	cmd.AddCommand(addAPICommand(), addControllerCommand(), addWebhookCommand(), addChartCommand())
	requireSubcommand(cmd)
	return cmd
}

func addAPICommand() *cobra.Command {
	var kind generator.NewKind
	cmd := &cobra.Command{
		Use:   "api KIND",
		Short: "Write the Go types of a new kind, or of a new version of one",
		Example: `  ctrlgen add api Gadget
  ctrlgen add api Site --group fleet.example.com --version v1 --cluster
  ctrlgen add api Gadget --version v2 --from v1alpha1`,
		Args:              oneKind,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			kind.Name = args[0]
			if _, err := extend(cmd, generator.Options{AddAPI: &kind}); err != nil {
				return err
			}
			if kind.From != "" {
				sayNext(cmd, nextStep{"ctrlgen generate", "after changing the copy, and putting +ctrlgen:conversion on one of the versions"})
				return nil
			}
			sayNext(cmd,
				nextStep{"ctrlgen generate", "after giving " + kind.Name + "Spec your fields"},
				nextStep{"ctrlgen add controller " + kind.Name, "to reconcile it, if nothing does yet"})
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&kind.Group, "group", "", "the API `group` (default: the project's only one)")
	flags.StringVar(&kind.Version, "version", "", "the API `version` (default: the group's most mature one, or v1alpha1)")
	flags.BoolVar(&kind.Cluster, "cluster", false, "make the kind cluster-scoped")
	flags.StringVar(&kind.From, "from", "", "copy the types of this `version` of the kind")
	completeNothing(cmd, "group", "version", "from")
	return cmd
}

func addControllerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "controller KIND",
		Short: "Write a reconciler and its test, for a kind of the project, a built-in one or a dependency's",
		Long: `Add controller writes a reconciler and its test, and wires it into the manager.
If the project has a manager of its own, such as controller-runtime's, it prints
the lines that run the controller there.

KIND is a kind of the project (Widget, or shop/v1.Widget), a built-in one
(core/v1.Pod), or one of a module that go.mod requires, by import path.`,
		Example: `  ctrlgen add controller Gadget
  ctrlgen add controller apps/v1.Deployment
  ctrlgen add controller sigs.k8s.io/gateway-api/apis/v1.Gateway`,
		Args:              oneKind,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := extend(cmd, generator.Options{AddControllers: args})
			if err != nil {
				return err
			}
			steps := []nextStep{{"go test ./...", "after putting your logic in Reconcile"}}
			if plan.Manager != "" && plan.SetupInstructions == "" {
				steps = append(steps, nextStep{"ctrlgen dev", "to run it on a local API server"})
			}
			sayNext(cmd, steps...)
			return nil
		},
	}
}

func addWebhookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "webhook KIND",
		Short: "Write an admission webhook and its test, for a kind of the project, a built-in one or a dependency's",
		Long: `Add webhook writes a struct that defaults and validates a kind, and its test. It
wires that into the manager, and generates the webhook configurations, their Service
and the RBAC rules for a certificate that the manager keeps by itself.

KIND is named as for add controller.`,
		Example: `  ctrlgen add webhook Gadget
  ctrlgen add webhook core/v1.Pod`,
		Args:              oneKind,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := extend(cmd, generator.Options{AddWebhooks: args}); err != nil {
				return err
			}
			sayNext(cmd, nextStep{"go test ./...", "after putting your logic in Default and Validate"})
			return nil
		},
	}
}

func addChartCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "chart",
		Short: "Write a Helm chart that installs the project",
		Long: `Add chart writes a Helm chart into charts/NAME, from where you may move it. Its
values and templates are yours, but for templates/generated: there, generate keeps
the CRDs, the RBAC rules and the webhooks current.`,
		Example: "  ctrlgen add chart",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError(cmd, fmt.Sprintf("`%s` takes no argument", cmd.CommandPath()))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := extend(cmd, generator.Options{AddChart: true})
			return err
		},
	}
}

func oneKind(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usageError(cmd, fmt.Sprintf("`%s` takes one kind", cmd.CommandPath()))
	}
	return nil
}

func extend(cmd *cobra.Command, opts generator.Options) (*generator.Plan, error) {
	return carryOut(cmd, func(progress func(string)) (*generator.Plan, error) {
		opts.Progress = progress
		return generator.Generate(cmd.Context(), opts)
	})
}

// completeNothing keeps the shell from offering file names for flags.
func completeNothing(cmd *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.NoFileCompletions))
	}
}

package manager

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// Exit codes of Main.
const (
	exitClean = iota
	exitFailed
	exitUsage
)

// Main is the whole of a manager's main function. It adds the manager's flags to
// flags, with o's values as defaults, and parses the command line. It makes its
// logger that of klog and slog, calls setup, and runs until SIGTERM or SIGINT. A
// second signal cancels the reconciles that are still running.
//
// It returns the exit code: 0 after a graceful shutdown, 2 for a wrong command line, and
// 1 for any other failure.
func Main(flags *flag.FlagSet, o Options, setup func(*Manager) error) int {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)

	c := command{options: o, format: "text"}
	switch err := c.parse(flags, os.Args[1:]); {
	case errors.Is(err, flag.ErrHelp):
		return exitClean
	case err != nil:
		return exitUsage
	}
	if c.options.Logger.IsZero() {
		c.options.Logger = logr.FromSlogHandler(newLogHandler(os.Stderr, c.format, c.level))
		slog.SetDefault(slog.New(logr.ToSlogHandler(c.options.Logger)))
		c.level.applyToKlog()
	}
	log := c.options.Logger
	klog.SetLoggerWithOptions(log, klog.ContextualLogger(true))

	if err := c.run(signals, setup); err != nil {
		log.Error(err, "The manager failed")
		return exitFailed
	}
	log.Info("Stopped")
	return exitClean
}

// command is what the command line says.
type command struct {
	options             Options
	kubeconfig, context string
	level               logLevel
	format              logFormat
}

// parse prints what is wrong, as the flag package does.
func (c *command) parse(flags *flag.FlagSet, args []string) error {
	own := flag.NewFlagSet("", flag.ContinueOnError)
	own.StringVar(&c.kubeconfig, "kubeconfig", "",
		"`path` of a kubeconfig (default $KUBECONFIG, ~/.kube/config, or the Pod's service account)")
	own.StringVar(&c.context, "context", "", "`name` of the kubeconfig's context to use (default its current one)")
	own.Var(&c.level, "log-level",
		"`level`: error, info, debug (a line for each reconcile), or a verbosity such as 4 (default info)")
	own.Var(&c.format, "log-format", "`format`: text or json")
	merge(flags, own)
	c.options.BindFlags(flags)
	flags.Usage = func() { printUsage(flags, c.options.name()) }
	if err := flags.Parse(args); err != nil {
		return err
	}
	err := c.options.validate()
	if flags.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q: there are only flags, "+
			"and a boolean one takes its value as in --leader-elect=false", flags.Arg(0))
	}
	if err != nil {
		fmt.Fprintln(flags.Output(), err)
	}
	return err
}

// restConfig follows kubectl's rules, and fills in the lease's namespace by them.
func (c *command) restConfig() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	rules.MigrationRules = nil // A manager has no business moving files in the home folder.
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.context}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	cfg, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: pass --kubeconfig, set KUBECONFIG, or run in a Pod")
	}
	if err == nil && c.options.LeaseNamespace == "" {
		c.options.LeaseNamespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	return cfg, nil
}

func (c *command) run(signals <-chan os.Signal, setup func(*Manager) error) error {
	cfg, err := c.restConfig()
	if err != nil {
		return err
	}
	m, err := New(cfg, c.options)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	done := make(chan struct{})
	defer close(done)
	go func() {
		for _, step := range []struct {
			message string
			act     func()
		}{
			{"Shutting down; a second signal cancels the running reconciles", stop},
			{"Cancelling the running reconciles", m.Abort},
		} {
			select {
			case s := <-signals:
				m.log.Info(step.message, "signal", s.String())
				step.act()
			case <-done:
				return
			}
		}
	}()

	// setup has no context, so one that hangs is left behind by the second signal.
	ready := make(chan error, 1)
	go func() { ready <- setup(m) }()
	select {
	case <-m.aborted.Done():
		return ErrAborted
	case err := <-ready:
		if err != nil {
			return fmt.Errorf("setting up: %w", err)
		}
	}
	return m.Run(ctx)
}

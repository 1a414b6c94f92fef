package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctrlgen/ctrlgen/internal/dev"
	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
)

const (
	explainTimeout = 30 * time.Second
	maxExplanation = 64 << 20
	addressRemedy  = "start the manager with --debug-bind-address=127.0.0.1:8082, forward that port, and pass --address localhost:8082"
)

func explainCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "explain KIND [NAMESPACE/]NAME",
		Short: "Ask a running manager why an object was reconciled, or why not",
		Long: `Explain prints an object's recent history: each reconcile with its causes, the
fields that changed and who changed them, the writes that were made and skipped,
and the outcome. It ends with where the object stands, and when the next
reconcile is due.

It asks the manager that ctrlgen dev runs for this project, or the one whose
--debug-bind-address is reached at --address.

KIND is a reconciled kind or its plural. Without NAMESPACE, that is the one the
manager is narrowed to, or else default.`,
		Example: `  ctrlgen explain Database shop/orders
  ctrlgen explain Database shop/orders --address localhost:8082`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("explain takes a kind and a name\n\tas in `ctrlgen explain Database shop/orders`")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := explain(cmd.Context(), address, args[0], args[1])
			if err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), formatReport(report, time.Local))
			return err
		},
	}
	cmd.Flags().StringVar(&address, "address", "", "`host:port` of the manager's --debug-bind-address (default that of ctrlgen dev)")
	return cmd
}

// explain asks the manager at address, or if that is empty the one of `ctrlgen dev`.
func explain(ctx context.Context, address, kind, object string) (report explanation.Report, err error) {
	namespace, name, namespaced := strings.Cut(object, "/")
	if !namespaced {
		namespace, name = "", object
	}
	if name == "" || strings.Contains(name, "/") || namespaced && namespace == "" {
		return report, fmt.Errorf("%q is neither NAME nor NAMESPACE/NAME", object)
	}
	remedy := addressRemedy
	if address == "" {
		address, err = dev.DebugAddress()
		if err != nil {
			return report, fmt.Errorf("%w\n\trun this in the project of a running `ctrlgen dev`; or %s", err, remedy)
		}
		remedy = "see what `ctrlgen dev` prints; if you gave its manager a --debug-bind-address, pass that as --address"
	}
	if _, _, err := net.SplitHostPort(address); err != nil || strings.Contains(address, "/") {
		return report, fmt.Errorf("--address %q: must be a host and a port, such as localhost:8082", address)
	}

	query := url.Values{"kind": {kind}, "namespace": {namespace}, "name": {name}}
	status, body, err := fetch(ctx, url.URL{Scheme: "http", Host: address, Path: explanation.Path, RawQuery: query.Encode()})
	if err != nil {
		return report, fmt.Errorf("no manager answers at %s: %w\n\t%s", address, err, remedy)
	}
	if reason := refusalIn(status, body); reason != "" {
		return report, fmt.Errorf("%s answers with status %d: %s", address, status, printable(reason))
	}
	if status != http.StatusOK || json.Unmarshal(body, &report) != nil || len(report.Views) == 0 {
		return report, fmt.Errorf("what answers at %s with status %d is not a manager's --debug-bind-address\n\t%s", address, status, remedy)
	}
	return report, nil
}

// refusalIn returns the line of text with which a manager refuses a question, or "" if the reply cannot be that.
func refusalIn(status int, body []byte) string {
	isRefusal := status == http.StatusBadRequest || status == http.StatusForbidden || status == http.StatusNotImplemented
	text := strings.TrimSpace(string(body))
	if !isRefusal || strings.Contains(text, "\n") || strings.HasPrefix(text, "<") {
		return ""
	}
	return text
}

// fetch gets a page from that very address, through no proxy and no redirect.
func fetch(ctx context.Context, page url.URL) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page.String(), nil)
	if err != nil {
		return 0, nil, err
	}
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer reply.Body.Close()
	body, err = io.ReadAll(io.LimitReader(reply.Body, maxExplanation))
	return reply.StatusCode, body, err
}

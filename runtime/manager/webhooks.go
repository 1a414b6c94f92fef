package manager

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

func (o Options) webhookAddress() string {
	return cmp.Or(o.WebhookAddress, fmt.Sprint(":", admission.Port))
}

func validateWebhookService(service string) error {
	name, namespace, _ := strings.Cut(service, ".")
	if service != "" && (validation.IsDNS1123Label(name) != nil || validation.IsDNS1123Label(namespace) != nil) {
		return fmt.Errorf("--webhook-service %q: must be the name and the namespace of a Service, such as shop-webhook.shop-system", service)
	}
	return nil
}

func (m *Manager) servesWebhooks() bool {
	return serving.Of(m.group).Webhooks != nil && isOn(m.options.webhookAddress())
}

// serveWebhooks is the server of the webhooks that the group has, if any.
func (m *Manager) serveWebhooks(ctx context.Context) (stop func(), err error) {
	if !m.servesWebhooks() {
		return func() {}, nil
	}
	measure, err := m.metrics.Webhooks()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", m.options.webhookAddress())
	if err != nil {
		setting := "--webhook-bind-address"
		if m.joined {
			setting = "WebhookAddress in the options of manager.Join"
		}
		return nil, fmt.Errorf("serving webhooks: %w; choose another %s, or 0 for none", err, setting)
	}
	m.log.Info("Serving", "what", "webhooks", "address", listener.Addr().String())
	return serving.Of(m.group).Webhooks.Start(ctx, serving.Settings{
		Listener:  listener,
		CertDir:   m.options.WebhookCertDir,
		Namespace: m.options.leaseNamespace(),
		Service:   m.options.WebhookService,
		Abort:     m.aborted.Done(),
		Measure:   measure,
	})
}

package manifest

import (
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// WebhookConfiguration is one of either kind, as its field Kind says. The validating kind only lacks a field that ctrlgen
// does not write.
type WebhookConfiguration = registrationv1.MutatingWebhookConfiguration

// ReadWebhooks returns the webhook configurations in a file, for a server that is on this machine: they lead to an
// address, and not to their Service. They get the Service's name, as they do from a kustomization with a prefix.
func ReadWebhooks(path, address string) ([]WebhookConfiguration, error) {
	objects, err := Read(path)
	if err != nil {
		return nil, err
	}
	configurations := make([]WebhookConfiguration, len(objects))
	for i, object := range objects {
		c := &configurations[i]
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, c); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for j, hook := range c.Webhooks {
			if service := hook.ClientConfig.Service; service != nil && service.Path != nil {
				url := "https://" + address + *service.Path
				c.Name = service.Name
				c.Webhooks[j].ClientConfig = registrationv1.WebhookClientConfig{URL: &url}
			}
		}
	}
	return configurations, nil
}

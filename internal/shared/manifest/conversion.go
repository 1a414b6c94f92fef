package manifest

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
)

func conversionClient(crd *apiextensionsv1.CustomResourceDefinition) apiextensionsv1.WebhookClientConfig {
	if c := crd.Spec.Conversion; c != nil && c.Webhook != nil && c.Webhook.ClientConfig != nil {
		return *c.Webhook.ClientConfig
	}
	return apiextensionsv1.WebhookClientConfig{}
}

// ManagerConverts reports whether a CRD has the conversion that ctrlgen writes.
func ManagerConverts(crd *apiextensionsv1.CustomResourceDefinition) bool {
	service := conversionClient(crd).Service
	return service != nil && service.Path != nil && *service.Path == admission.ConvertPath(crd.Name)
}

// ConvertAt leads such a CRD to an address on this machine, and not to its Service. The bundle may be nil.
func ConvertAt(crd *apiextensionsv1.CustomResourceDefinition, address string, bundle []byte) {
	url := "https://" + address + admission.ConvertPath(crd.Name)
	crd.Spec.Conversion.Webhook.ClientConfig = &apiextensionsv1.WebhookClientConfig{URL: &url, CABundle: bundle}
}

// ConvertsOnLoopback reports whether a CRD's conversion is served on this machine.
func ConvertsOnLoopback(crd *apiextensionsv1.CustomResourceDefinition) bool {
	url := conversionClient(crd).URL
	return url != nil && strings.HasPrefix(*url, "https://127.0.0.1:")
}

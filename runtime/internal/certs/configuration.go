package certs

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/cert"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// The two kinds of configuration.
var (
	Mutating   = configurations("MutatingWebhookConfiguration", "mutatingwebhookconfigurations")
	Validating = configurations("ValidatingWebhookConfiguration", "validatingwebhookconfigurations")
)

func configurations(kind, resource string) kube.Resource {
	version := schema.GroupVersion{Group: "admissionregistration.k8s.io", Version: "v1"}
	return kube.Resource{GroupVersionResource: version.WithResource(resource), Kind: kind}.Metadata()
}

// A Caller is an object that leads the API server to us: a webhook configuration, or a CRD with a conversion.
type Caller struct {
	Resource kube.Resource
	Name     string
}

func (c Caller) String() string { return c.Resource.Kind + " " + c.Name }

// configuration is what matters here of a caller. It has either Webhooks or a conversion.
type configuration struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Webhooks []webhook         `json:"webhooks"`
	Spec     struct {
		Conversion struct {
			Webhook *webhook `json:"webhook"`
		} `json:"conversion"`
	} `json:"spec"`

	caller Caller
	// whole also has the fields that this type lacks.
	whole jsontree.Object
}

type webhook struct {
	ClientConfig clientConfig `json:"clientConfig"`
}

func (c *configuration) isCRD() bool { return c.caller.Resource.Kind == kube.CRDs().Kind }

// injectAnnotation returns the annotation that has cert-manager write its bundles, or "".
func (c *configuration) injectAnnotation() string {
	for _, key := range slices.Sorted(maps.Keys(c.Metadata.Annotations)) {
		if strings.HasPrefix(key, "cert-manager.io/inject-") && c.Metadata.Annotations[key] != "" {
			return key
		}
	}
	return ""
}

func (c *configuration) isInjected() bool { return c.injectAnnotation() != "" }

// webhooks is empty for a CRD that has no conversion yet, or none any longer.
func (c *configuration) webhooks() []webhook {
	if w := c.Spec.Conversion.Webhook; w != nil {
		return []webhook{*w}
	}
	return c.Webhooks
}

// patch returns the merge patch that sets some of the bundles, by the index of their webhook.
func (c *configuration) patch(bundles map[int][]byte) jsontree.Object {
	patch := jsontree.Object{"metadata": jsontree.Object{"resourceVersion": c.Metadata.ResourceVersion}}
	if c.isCRD() {
		patch["spec"] = jsontree.Object{"conversion": jsontree.Object{"webhook": jsontree.Object{"clientConfig": jsontree.Object{"caBundle": bundles[0]}}}}
		return patch
	}
	webhooks := c.whole["webhooks"].([]any)
	for i, bundle := range bundles {
		jsontree.Member(webhooks[i].(jsontree.Object), "clientConfig")["caBundle"] = bundle
	}
	patch["webhooks"] = webhooks
	return patch
}

type clientConfig struct {
	URL     string `json:"url"`
	Service struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"service"`
	CABundle []byte `json:"caBundle"`
}

// host returns the name that the API server looks for in a certificate.
func (c clientConfig) host() string {
	if address, err := url.Parse(c.URL); err == nil && c.URL != "" {
		return address.Hostname()
	}
	return c.Service.Name + "." + c.Service.Namespace + ".svc"
}

// goneError is for a caller that has been deleted, or has lost its webhooks.
type goneError struct{ error }

// readCallers returns those that lead here. gone names any that no longer do, which must not keep the certificate from the
// others: deleting a configuration is the usual way out of a broken webhook.
func (k *Keeper) readCallers(ctx context.Context) (all []*configuration, gone, err error) {
	for _, caller := range k.Callers {
		c, err := k.read(ctx, caller)
		switch {
		case errors.As(err, new(goneError)):
			gone = errors.Join(gone, err)
		case err != nil:
			return nil, nil, err
		case len(c.webhooks()) > 0 && !k.isAnothers(c):
			all = append(all, c)
		}
	}
	if len(all) > 0 {
		return all, gone, nil
	}
	if gone == nil {
		gone = fmt.Errorf("the %s has no conversion webhook that leads here: apply the one that belongs to this manager", k.Callers[0])
	}
	return nil, nil, fmt.Errorf("%w, or pass --webhook-bind-address=0 to run without webhooks", gone)
}

func (k *Keeper) isAnothers(c *configuration) bool {
	conversion := c.Spec.Conversion.Webhook
	return k.Service != "" && conversion != nil && conversion.ClientConfig.host() != k.Service+".svc"
}

// hostsOf returns the names by which some callers reach us, and the namespace of their Service, if they name one.
func hostsOf(all []*configuration) (hosts []string, namespace string) {
	for _, c := range all {
		for _, webhook := range c.webhooks() {
			hosts = append(hosts, webhook.ClientConfig.host())
			namespace = cmp.Or(namespace, webhook.ClientConfig.Service.Namespace)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), namespace
}

func (k *Keeper) read(ctx context.Context, caller Caller) (*configuration, error) {
	text, err := k.Client.GetRaw(ctx, caller.Resource, kube.Key{Name: caller.Name})
	if apierrors.IsNotFound(err) {
		return nil, goneError{fmt.Errorf("there is no %s: apply it", caller)}
	}
	if err != nil {
		return nil, err
	}
	c := &configuration{caller: caller}
	if err := json.Unmarshal(text, c); err != nil || c.isCRD() {
		return c, err
	}
	if len(c.Webhooks) == 0 {
		return nil, goneError{fmt.Errorf("the %s has no webhook: apply it again", caller)}
	}
	c.whole, err = jsontree.Parse(text)
	return c, err
}

// trust makes each bundle hold the shared certificate and the one that is served here, and drops those that are
// obsolete. It reports whether a bundle lacked the shared one.
func (k *Keeper) trust(ctx context.Context, c *configuration, shared *x509.Certificate) (lacked bool, err error) {
	needed := []*x509.Certificate{shared}
	if serving := k.current(); serving != nil {
		needed = append(needed, serving.Leaf)
	}
	bundles := map[int][]byte{}
	for i, webhook := range c.webhooks() {
		old, _ := cert.ParseCertsPEM(webhook.ClientConfig.CABundle) // a bundle that does not parse is replaced
		lacked = lacked || !slices.ContainsFunc(old, shared.Equal)

		bundle := slices.DeleteFunc(slices.Clone(old), func(other *x509.Certificate) bool {
			return !slices.ContainsFunc(needed, other.Equal) && k.isObsolete(other, shared)
		})
		for _, certificate := range needed {
			if !slices.ContainsFunc(bundle, certificate.Equal) {
				bundle = append(bundle, certificate)
			}
		}
		if slices.Equal(bundle, old) {
			continue
		}
		if bundles[i], err = cert.EncodeCertificates(bundle...); err != nil {
			return lacked, err
		}
	}
	if len(bundles) == 0 {
		return lacked, k.disown(ctx, c)
	}
	// An apply would make us an owner of each webhook, which its manifest could then not remove. This owns only the bundles.
	_, err = k.Client.Patch(ctx, c.caller.Resource, kube.Key{Name: c.caller.Name}, kube.Patch{Manager: fieldManager, Body: c.patch(bundles)})
	return lacked, err
}

// disown gives up the bundle of a CRD. An apply that removes the conversion would otherwise leave that behind, and be refused.
func (k *Keeper) disown(ctx context.Context, c *configuration) error {
	others := slices.DeleteFunc(slices.Clone(c.Metadata.ManagedFields), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
	if !c.isCRD() || len(others) == len(c.Metadata.ManagedFields) || len(others) == 0 {
		return nil
	}
	patch := jsontree.Object{"metadata": jsontree.Object{"resourceVersion": c.Metadata.ResourceVersion, "managedFields": others}}
	_, err := k.Client.Patch(ctx, c.caller.Resource, kube.Key{Name: c.caller.Name}, kube.Patch{Manager: fieldManager, Body: patch})
	return err
}

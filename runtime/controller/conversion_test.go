package controller_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// convertToSize is a conversion webhook that sets spec.size to the number in its path.
func convertToSize(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	size, err := strconv.Atoi(r.URL.Path[1:])
	if err != nil || json.NewDecoder(r.Body).Decode(&review) != nil {
		http.Error(w, "not a conversion", http.StatusBadRequest)
		return
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		var obj map[string]any
		_ = json.Unmarshal(raw.Raw, &obj) // it was decoded once already
		obj["apiVersion"], obj["spec"] = review.Request.DesiredAPIVersion, map[string]int{"size": size}
		converted, _ := json.Marshal(obj)
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Raw: converted})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: response})
}

func TestG15AConversionThatIsFixed(t *testing.T) {
	onBothPaths(t, func(e *env) {
		stored, read := e.ownKind(), e.ownKind()
		read.Version = "v2"
		crd := withVersion(stored, read)
		e.must(e.cluster.ApplyCRDs(e.Context(), crd))
		create(e, stored, "a", `{}`)

		webhook := httptest.NewTLSServer(http.HandlerFunc(convertToSize))
		e.Cleanup(webhook.Close)
		convertTo := func(size int32) {
			change, err := json.Marshal(map[string]any{"spec": map[string]any{"conversion": apiextensionsv1.CustomResourceConversion{
				Strategy: apiextensionsv1.WebhookConverter,
				Webhook: &apiextensionsv1.WebhookConversion{
					ConversionReviewVersions: []string{"v1"},
					ClientConfig: &apiextensionsv1.WebhookClientConfig{
						URL:      new(fmt.Sprint(webhook.URL, "/", size)),
						CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}),
					},
				},
			}}})
			e.must(err)
			e.must(second(e.cluster.Dynamic.Resource(crdResource).Patch(e.Context(), crd.Name, types.MergePatchType, change, metav1.PatchOptions{})))
			e.until("it converts so", func() bool { return get(e, read, "a").Spec.Size == size })
		}
		convertTo(1)
		e.Cleanup(func() { // the server would go on calling the webhook
			e.must(e.cluster.ApplyCRDs(context.Background(), crd))
		})

		var calls journal[string]
		spec := lifecycle(&calls, nil)
		spec.Trigger.Generation = true
		p := e.process()
		controller.New(p.Group, "widget", cache.Whole(read, cache.Options{}), spec)
		p.start()
		version := get(e, read, "a").ResourceVersion

		convertTo(2) // the cache is not made to list: it has to notice by itself
		e.until("it is reconciled again", func() bool { return slices.Contains(calls.all(), "reconcile a 2") })
		p.settle()
		e.equal("calls", calls.all(), []string{"reconcile a 1", "reconcile a 2"})
		e.equal("the version", get(e, read, "a").ResourceVersion, version)
		e.equal("the log says so", e.logged("read differently"), true)
	})
}

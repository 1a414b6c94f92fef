package ctrltest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/cert"

	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// conversions serves those of one server. A CRD's conversion is the same for all tests, so it outlasts the one that declared it.
type conversions struct {
	mu       sync.Mutex
	server   *httptest.Server
	handlers map[string]http.Handler
}

// direct leads the CRDs that the project's manager converts to this process.
func (c *conversions) direct(crds ...*definition) []*definition {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, crd := range crds {
		if !manifest.ManagerConverts(crd) {
			continue
		}
		if c.server == nil {
			c.server = httptest.NewTLSServer(c)
		}
		bundle, _ := cert.EncodeCertificates(c.server.Certificate()) // it writes to memory
		manifest.ConvertAt(crd, c.server.Listener.Addr().String(), bundle)
	}
	return crds
}

func (c *conversions) add(declared []serving.Conversion) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.handlers == nil {
		c.handlers = map[string]http.Handler{}
	}
	for _, conversion := range declared {
		path := admission.ConvertPath(conversion.CRD)
		c.handlers[path] = conversion.Handler(unmeasured(path))
	}
}

func (c *conversions) close() {
	if c.server != nil {
		c.server.Close()
	}
}

func (c *conversions) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	handler := c.handlers[r.URL.Path]
	c.mu.Unlock()
	if handler != nil {
		handler.ServeHTTP(w, r)
	} else if err := relabel(w, r); err != nil {
		http.Error(w, fmt.Sprint("ctrltest: ", err), http.StatusBadRequest)
	}
}

// relabel answers for a kind whose conversion no test has declared, as a server does that has no webhook.
func relabel(w http.ResponseWriter, r *http.Request) error {
	var review apiextensionsv1.ConversionReview
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &review)
	}
	if err != nil {
		return fmt.Errorf("the body is no ConversionReview: %w", err)
	}
	request := review.Request
	if request == nil {
		return errors.New("the ConversionReview has no request")
	}
	for i, raw := range request.Objects {
		obj := new(unstructured.Unstructured)
		if err := obj.UnmarshalJSON(raw.Raw); err != nil {
			return err
		}
		obj.SetAPIVersion(request.DesiredAPIVersion)
		request.Objects[i].Raw, request.Objects[i].Object = nil, obj
	}
	review.Request = nil
	review.Response = &apiextensionsv1.ConversionResponse{
		UID: request.UID, ConvertedObjects: request.Objects, Result: metav1.Status{Status: metav1.StatusSuccess},
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(review)
}

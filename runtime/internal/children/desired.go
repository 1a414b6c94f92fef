package children

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// desired is a child as it should be.
type desired struct {
	key   kube.Key
	owner metav1.Object
	link  string
	// meta is the metadata but for the name, and body all else but the type.
	meta, body jsontree.Object
	digest     string
}

func (s *Set) holdsSecrets() bool {
	res := s.Cache.Resource()
	return res.Group == "" && res.Resource == "secrets"
}

// desire turns an apply configuration into the child of owner that it describes.
func (s *Set) desire(owner metav1.Object, configuration any) (*desired, error) {
	res := s.Cache.Resource()
	link, err := s.link(owner)
	if err != nil {
		return nil, err
	}
	body, err := jsontree.Of(configuration)
	if err != nil {
		return nil, err
	}
	if kind := body["kind"]; body == nil || kind != nil && kind != res.Kind {
		return nil, fmt.Errorf("the desired state, a %T, does not describe a %s", configuration, res.Kind)
	}
	meta := jsontree.Member(body, "metadata")
	namespace, _ := meta["namespace"].(string)
	name, _ := meta["name"].(string)
	key, err := s.place(owner, kube.Key{Namespace: namespace, Name: name})
	if err != nil {
		return nil, err
	}

	d := &desired{key: key, owner: owner, link: link, meta: meta, body: body}
	s.strip(d)
	jsontree.Member(meta, "labels")[labelController] = s.Label
	if s.ByLabel {
		jsontree.Member(meta, "annotations")[annotationOwner] = link
	} else {
		s.addReference(meta, owner)
	}
	if adoptableBy := s.adoptableBy(owner); adoptableBy != "" {
		jsontree.Member(meta, "annotations")[annotationAdoptableBy] = adoptableBy
	}
	return d, s.sign(d)
}

// strip removes the fields that are not the user's to set.
func (s *Set) strip(d *desired) {
	for _, name := range []string{"apiVersion", "kind", "metadata"} {
		delete(d.body, name)
	}
	for _, name := range []string{
		"namespace", "name", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields",
	} {
		delete(d.meta, name)
	}
	if s.Cache.Resource().StatusSubresource {
		delete(d.body, "status")
	}
	if s.holdsSecrets() {
		foldStringData(d.body)
		emptyNulls(d.body["data"], d.meta["labels"], d.meta["annotations"])
		if d.body["type"] == "" {
			delete(d.body, "type") // the server makes it Opaque, which would look like drift
		}
	}
	// Ours may be among them, if they were copied from an owner that is a child itself.
	annotations := jsontree.Member(d.meta, "annotations")
	delete(annotations, annotationApplied)
	delete(annotations, annotationOwner)
	delete(annotations, annotationAdoptableBy)
}

// sign works out the digest, and stores it on the child. A Secret gets none, for a
// digest would let a reader of its metadata guess its content (G7).
func (s *Set) sign(d *desired) error {
	encoded, err := json.Marshal([]any{d.meta, d.body})
	if err != nil {
		return err
	}
	sum := sha256.Sum256(encoded)
	d.digest = hex.EncodeToString(sum[:16])
	annotations := jsontree.Member(d.meta, "annotations")
	if !s.holdsSecrets() {
		annotations[annotationApplied] = d.digest
	} else if len(annotations) == 0 {
		delete(d.meta, "annotations")
	}
	return nil
}

// foldStringData does what the server would. Applied as stringData, a key could
// be neither compared nor removed later.
func foldStringData(secret jsontree.Object) {
	plain, _ := secret["stringData"].(jsontree.Object)
	for name, value := range plain {
		text, _ := value.(string)
		jsontree.Member(secret, "data")[name] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	delete(secret, "stringData")
}

// emptyNulls makes each null in some maps the empty string that the server would store, as for a nil []byte.
// A Secret's values are compared, and a null would match whatever is there.
func emptyNulls(trees ...any) {
	for _, tree := range trees {
		values, _ := tree.(jsontree.Object)
		for name, value := range values {
			if value == nil {
				values[name] = ""
			}
		}
	}
}

// manifest returns the whole object, for the body of a request.
func (d *desired) manifest(res kube.Resource) jsontree.Object {
	meta := maps.Clone(d.meta)
	meta["name"] = d.key.Name
	if res.Namespaced {
		meta["namespace"] = d.key.Namespace
	}
	body := maps.Clone(d.body)
	body["apiVersion"] = res.GroupVersion().String()
	body["kind"] = res.Kind
	body["metadata"] = meta
	return body
}

package controller

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// createOnly is a resourceVersion that no object has. An apply that carries it
// creates an absent object and conflicts with a present one, where a plain
// apply would take over an object that our narrowed cache cannot see.
const createOnly = "1"

// desire is a child as it should be.
type desire struct {
	key  ctrl.Key
	link string
	// meta is the metadata but for the name, and body all else but the type.
	meta, body jsontree.Object
	digest     string
}

func (c *children) holdsSecrets() bool {
	res := c.cache.Resource()
	return res.Group == "" && res.Resource == "secrets"
}

// desire turns an apply configuration into what is sent.
func (c *children) desire(owner metav1.Object, configuration any) (d desire, err error) {
	res := c.cache.Resource()
	if d.link, err = c.link(owner); err != nil {
		return d, err
	}
	if d.body, err = jsontree.Of(configuration); err != nil {
		return d, err
	}
	if kind := d.body["kind"]; d.body == nil || kind != nil && kind != res.Kind {
		return d, fmt.Errorf("the desired state, a %T, does not describe a %s", configuration, res.Kind)
	}
	d.meta = member(d.body, "metadata")
	d.key.Namespace, _ = d.meta["namespace"].(string)
	d.key.Name, _ = d.meta["name"].(string)
	if d.key, err = c.place(owner, d.key); err != nil {
		return d, err
	}
	for _, name := range []string{"apiVersion", "kind", "metadata"} {
		delete(d.body, name)
	}
	for _, name := range []string{"namespace", "name", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		delete(d.meta, name)
	}
	if res.StatusSubresource {
		delete(d.body, "status")
	}
	if c.holdsSecrets() {
		foldStringData(d.body)
	}

	// Ours may be among them, if they were copied from an owner that is a child itself.
	annotations := member(d.meta, "annotations")
	delete(annotations, annotationApplied)
	delete(annotations, annotationOwner)
	member(d.meta, "labels")[labelController] = c.label
	if c.byLabel {
		annotations[annotationOwner] = d.link
	} else {
		c.addReference(d.meta, owner)
	}

	encoded, err := json.Marshal([]any{d.meta, d.body})
	sum := sha256.Sum256(encoded)
	d.digest = hex.EncodeToString(sum[:16])
	if !c.holdsSecrets() {
		annotations[annotationApplied] = d.digest
	} else if len(annotations) == 0 {
		delete(d.meta, "annotations")
	}
	return d, err
}

func (c *children) addReference(meta jsontree.Object, owner metav1.Object) {
	res, uid := c.handle.primary.Resource(), string(owner.GetUID())
	refs, _ := meta["ownerReferences"].([]any)
	refs = slices.DeleteFunc(refs, func(ref any) bool { return isObject(ref) && ref.(jsontree.Object)["uid"] == uid })
	meta["ownerReferences"] = append(refs, jsontree.Object{
		"apiVersion": res.GroupVersion().String(), "kind": res.Kind, "name": owner.GetName(), "uid": uid,
		"controller": true, "blockOwnerDeletion": true,
	})
}

// foldStringData does what the server would. Applied as stringData, a key could
// be neither compared nor removed later.
func foldStringData(secret jsontree.Object) {
	plain, _ := secret["stringData"].(jsontree.Object)
	for name, value := range plain {
		text, _ := value.(string)
		member(secret, "data")[name] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	delete(secret, "stringData")
}

// apply creates a child, and with update also changes it. Every request names
// the version that was checked, so no foreign object can slip in between.
func (c *children) apply(ctx context.Context, owner metav1.Object, configuration any, update bool) (*mirror.Item, error) {
	d, err := c.desire(owner, configuration)
	if err != nil {
		return nil, err
	}
	w := c.handle.writerFor(ctx, owner, c.cache)
	kind := c.cache.Resource().Kind
	item := c.cache.Item(d.key)
	for attempt := 1; ; attempt++ {
		var written *mirror.Item
		switch {
		case item == nil:
			written, err = c.send(ctx, w, d, "")
		case !c.belongs(item, d.link):
			return nil, c.notOurs(item, owner)
		case update:
			if c.satisfies(ctx, item, d) {
				return item, nil
			}
			written, err = c.send(ctx, w, d, item.Version)
		case item.Meta().GetLabels()[labelController] == c.label:
			return item, nil
		default: // give it back the label that keeps it in the cache
			_, written, err = w.patch(ctx, item.Identity, "", jsontree.Object{"metadata": jsontree.Object{"labels": jsontree.Object{labelController: c.label}}})
		}
		if err == nil {
			return written, nil
		}
		if fields := immutableFields(err); item != nil && len(fields) > 0 {
			return nil, &ImmutableError{Kind: kind, Key: d.key, Fields: fields, Err: err}
		}

		retry := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || item != nil && apierrors.IsNotFound(err)
		if retry && attempt < conflictAttempts {
			_, item, err = w.reread(ctx, d.key)
		} else if retry {
			w.suspect(d.key, err)
		}
		if err != nil {
			return nil, fmt.Errorf("applying %s %s: %w", kind, kube.Name(d.key), err)
		}
	}
}

func (c *children) send(ctx context.Context, w writer, d desire, base string) (*mirror.Item, error) {
	res := c.cache.Resource()
	body, meta := maps.Clone(d.body), maps.Clone(d.meta)
	body["apiVersion"], body["kind"], body["metadata"] = res.GroupVersion().String(), res.Kind, meta
	meta["name"], meta["resourceVersion"] = d.key.Name, base
	if base == "" {
		meta["resourceVersion"] = createOnly
	}
	if res.Namespaced {
		meta["namespace"] = d.key.Namespace
	}
	_, item, err := w.write(d.key, base, func() (*kube.Object, error) {
		return c.cache.Patch(ctx, d.key, kube.Patch{Apply: true, Manager: c.handle.opts.FieldManager, Body: body})
	})
	if err == nil {
		item.SetVerified(d.digest)
	}
	return item, err
}

// satisfies reports whether applying d to a child would change nothing. The
// digest shows that d is what was last applied, and the managed fields that
// nobody has touched it since. A Secret has no digest, so its values are
// compared. In doubt the answer is no, which costs only a request.
func (c *children) satisfies(ctx context.Context, item *mirror.Item, d desire) bool {
	if item.Verified(d.digest) {
		return true
	}
	if item.Err() != nil || !c.holdsSecrets() && item.Meta().GetAnnotations()[annotationApplied] != d.digest {
		return false
	}
	managed, err := jsontree.Parse(item.AppliedFields(c.handle.opts.FieldManager))
	if err != nil {
		return false
	}
	managedMeta, _ := managed["f:metadata"].(jsontree.Object)
	delete(managed, "f:metadata")

	liveMeta := sync.OnceValue(func() any {
		meta := item.Meta()
		tree, _ := jsontree.Of(metav1.ObjectMeta{
			Labels: meta.GetLabels(), Annotations: meta.GetAnnotations(), OwnerReferences: meta.GetOwnerReferences(),
			Finalizers: meta.GetFinalizers(), GenerateName: meta.GetGenerateName(),
		})
		return tree
	})
	live := sync.OnceValue(func() any {
		whole := item.Value
		if !c.cache.Whole() {
			obj, err := c.cache.Client().Get(ctx, c.cache.Resource(), item.Key)
			if err != nil {
				return nil
			}
			whole = obj.Value
		}
		tree, _ := jsontree.Of(whole)
		return tree
	})
	if !jsontree.Owns(managedMeta, d.meta, liveMeta) || !jsontree.Owns(managed, d.body, live) {
		return false
	}
	if c.holdsSecrets() && (!sameValues(d.meta, liveMeta()) || !sameValues(d.body, live())) {
		return false
	}
	item.SetVerified(d.digest)
	return true
}

// sameValues compares the values of a Secret, whose lists are all in its
// metadata and may hold items of others.
func sameValues(desired jsontree.Object, live any) bool {
	actual, ok := live.(jsontree.Object)
	for name, value := range desired {
		if _, isList := value.([]any); !isList && !jsontree.Within(value, actual[name]) {
			return false
		}
	}
	return ok
}

package history

import (
	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// maxWrites is how many sent writes of a reconcile are kept, and how many skipped ones.
const maxWrites = 32

// Reconcile is the record of one that runs. Any goroutine may add to it.
type Reconcile struct {
	history *History
	object  *object
	entry   *entry

	sent, skipped int
}

// Request describes a write to an object of a cache.
type Request struct {
	Verb, Subresource string
	Key               kube.Key
	// Base is the version that is written on, if there is one.
	Base string
}

func (req Request) write(form *store.Form) explanation.Write {
	return explanation.Write{Verb: req.Verb, Kind: form.Resource.Kind, Name: kube.Name(req.Key), Subresource: req.Subresource}
}

// Sent notes a write. before is what the cache held and after is the reply. Either may be nil.
func (r *Reconcile) Sent(form *store.Form, req Request, before, after *store.Item, err error) {
	w := req.write(form)
	w.Failure = kube.FailureOf(err)
	if err == nil && before != nil && after != nil && before.Version == req.Base {
		d := compare(form, before, after)
		w.Fields = d.fields(func(path) string { return "" })
		// Removing the last finalizer changes an object, but not its version.
		w.NoChange = after.Version == req.Base && !after.Terminating
	}
	r.Add(w)
}

// Skipped notes a write that was not needed.
func (r *Reconcile) Skipped(form *store.Form, req Request) {
	w := req.write(form)
	w.Skipped = true
	r.Add(w)
}

// Add notes a write of any sort.
func (r *Reconcile) Add(w explanation.Write) {
	w.Name = kube.Truncate(w.Name, 2*maxPathBytes) // one that the server refuses can be of any length
	r.history.mu.Lock()
	defer r.history.mu.Unlock()
	count, more := &r.sent, &r.entry.MoreSent
	if w.Skipped {
		count, more = &r.skipped, &r.entry.MoreSkipped
	}
	*count++
	if *count > maxWrites {
		*more++
		return
	}
	r.entry.Writes = append(r.entry.Writes, w)
	r.entry.size += weighWrite(w)
	r.history.settle(r.object)
}

// Count returns how many writes have been sent so far.
func (r *Reconcile) Count() int {
	r.history.mu.Lock()
	defer r.history.mu.Unlock()
	return r.sent
}

// End notes the outcome.
func (r *Reconcile) End(outcome explanation.Outcome) {
	r.history.mu.Lock()
	defer r.history.mu.Unlock()
	r.entry.Outcome = &outcome
}

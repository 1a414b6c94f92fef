package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
)

func TestExplainPrintsEveryPartOfAReport(t *testing.T) {
	now := time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)
	size := explanation.Fields{List: []explanation.Field{{Path: ".spec.size", Writer: "helm\x1b[2J"}, {}}, More: true}
	report := explanation.Report{Now: now, Views: []explanation.View{
		{
			Controller: "a", Kind: "Widget", Name: "shop/w", State: explanation.Backoff, Errors: 3, Next: now.Add(time.Minute), NextCause: "retry",
			Loop: &explanation.Loop{Time: now, Kind: "Pod", Name: "shop/p", Field: explanation.Field{Path: ".x"}, Answer: []string{".x", ".y"}},
			History: []explanation.Entry{
				{Time: now.Add(-24 * time.Hour), Skipped: explanation.Filtered, Repeats: 1, Causes: []explanation.Cause{{Type: "updated", Fields: size}}},
				{
					Time: now, ID: "abc", Causes: []explanation.Cause{{Type: "retry"}, {Type: "deleted", Kind: "Pod"}}, MoreSkipped: 4,
					Writes: []explanation.Write{
						{Verb: "create", Kind: "Pod", Failure: "Forbidden"},
						{Verb: "patch", Kind: "Widget", Name: "shop/w", Subresource: "status", NoChange: true},
					},
					Outcome: &explanation.Outcome{Result: "failed", Reason: "Error", Took: 1234 * time.Microsecond, Next: now.Add(time.Minute)},
				},
			},
		},
		{
			Controller: "b", Kind: "Widget", Name: "shop/w", State: explanation.OutsideSelector, Detail: "shard=a",
			Loop: &explanation.Loop{Time: now, Kind: "Pod", Name: "shop/p", Recreated: true},
		},
		{Controller: "c", Kind: "Widget", Name: "shop/w", State: "OfALaterRelease", Detail: "x"},
	}}
	const want = `Widget shop/w, controller a

2026-01-04 09:00:00.000  no reconcile, 2 times: filtered by a trigger
  cause    updated
             .spec.size, by helm�[2J
             a field that is not shown
             and more

09:00:00.000  reconcile abc
  cause    retry
  cause    Pod objects deleted
  failed   create Pod: Forbidden
  wrote    patch Widget shop/w (status), which changed nothing
           and more writes: 0 sent, 4 skipped
  outcome  failed (Error) after 1.23ms, due again at 09:01:00.000

Loop: at 09:00:00.000, an unknown writer kept changing .x of Pod shop/p
      and the reconcile in its turn changed .x, .y
Now:  in backoff, which a change cuts short and a resync does not; 3 reconciles in a row have failed
Next: retry at 09:01:00.000, in 1m0s

Widget shop/w, controller b

Past: this process remembers no reconcile
Loop: at 09:00:00.000, Pod shop/p kept being deleted and created again
Now:  outside the selector shard=a

Widget shop/w, controller c

Past: this process remembers no reconcile
Now:  OfALaterRelease (x)
`
	if diff := cmp.Diff(want, formatReport(report, time.UTC)); diff != "" {
		t.Error(diff)
	}
}

func TestExplainSaysWhatIsWrong(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.FormValue("kind") {
		case "Unknown":
			http.Error(w, "no controller reconciles that", http.StatusBadRequest)
		case "Page":
			http.Error(w, "<h1>Forbidden</h1>", http.StatusForbidden)
		case "Silent":
			w.WriteHeader(http.StatusNotImplemented)
		case "Redirected":
			http.Redirect(w, r, explanation.Path+"?kind=Unknown", http.StatusFound)
		case "Dropped":
			panic(http.ErrAbortHandler)
		default:
			_, _ = w.Write([]byte("{}"))
		}
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	for _, c := range []struct{ address, kind, object, want string }{
		{address, "Widget", "a/b/c", "neither NAME nor NAMESPACE/NAME"},
		{address, "Widget", "/b", "neither NAME nor NAMESPACE/NAME"},
		{server.URL, "Widget", "a", "must be a host and a port"},
		{address, "Unknown", "a", address + " answers with status 400: no controller reconciles that"},
		{address, "Page", "a", address + " with status 403 is not a manager's"},
		{address, "Silent", "a", address + " with status 501 is not a manager's"},
		{address, "Widget", "a", "is not a manager's --debug-bind-address"},
		{address, "Redirected", "a", "is not a manager's --debug-bind-address"},
		{address, "Dropped", "a", "no manager answers at " + address},
	} {
		if _, err := explain(t.Context(), c.address, c.kind, c.object); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

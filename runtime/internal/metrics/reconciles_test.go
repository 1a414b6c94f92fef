package metrics

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-logr/logr"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func TestG16FailuresAndDropsAreCounted(t *testing.T) {
	m := New()
	conflict := errors.New("the object has been modified")
	for _, outcome := range []controller.Outcome{
		{Err: conflict, Conflict: true}, {Err: conflict, Conflict: true}, {Err: conflict}, {StatusDropped: true},
		{Result: ctrl.Stalled("Lost", "")}, {Result: ctrl.Unchanged()},
	} {
		_, done := m.Observer().Pass(t.Context(), controller.Pass{Controller: "widget"})
		done(outcome)
	}
	page := httptest.NewRecorder()
	m.Handler(logr.Discard()).ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	for _, want := range []string{
		`controller_runtime_reconcile_total{controller="widget",result="requeue"} 2`,
		`controller_runtime_reconcile_errors_total{controller="widget"} 2`,
		`controller_runtime_terminal_reconcile_errors_total{controller="widget"} 1`,
		`controller_runtime_reconcile_total{controller="widget",result="success"} 2`,
		`ctrlgen_dropped_statuses_total{controller="widget"} 1`,
	} {
		if !strings.Contains(page.Body.String(), want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

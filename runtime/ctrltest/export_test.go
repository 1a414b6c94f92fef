package ctrltest

import (
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/explore"
)

// Findings is Explore for the plans that match a pattern. It fails no test, but returns each
// plan's report: empty if it passed, and Undisturbed if it did so with no disturbance.
func Findings[R any](
	t testing.TB, pattern string, setup func(*controller.Group, R) error, newReconciler func(*Env) R, steps []Step, options ...Option,
) (map[string]string, error) {
	x, err := newExploration(t, setup, newReconciler, steps, options)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	reports, wanted := map[string]string{}, regexp.MustCompile(pattern)
	x.each(func(plan explore.Plan) {
		if !wanted.MatchString(plan.Name) {
			return
		}
		report := ""
		if disturbed, err := x.try(plan); err != nil {
			report = err.Error()
		} else if !disturbed {
			report = Undisturbed
		}
		mu.Lock()
		defer mu.Unlock()
		reports[plan.Name] = report
	})
	return reports, x.checkIgnored()
}

// Overview returns what Explore logs after its clean runs, and whether its runs are parallel.
func Overview[R any](
	t testing.TB, setup func(*controller.Group, R) error, newReconciler func(*Env) R, steps []Step, options ...Option,
) (notes string, parallel bool, err error) {
	x, err := newExploration(t, setup, newReconciler, steps, options)
	if err != nil {
		return "", false, err
	}
	return strings.Join(x.Notes(), "\n"), x.parallel, nil
}

// Undisturbed is the report of a plan that had no effect.
const Undisturbed = "the disturbance did not happen"

// CommandFor returns the command that replays a subtest of some binary.
var CommandFor = commandFor

package replica

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is one scrape of a process.
type Metrics map[string]*dto.MetricFamily

// ParseMetrics reads Prometheus's text format.
func ParseMetrics(text []byte) (Metrics, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(bytes.NewReader(text))
}

// Sum adds up the series of a counter or gauge.
func (m Metrics) Sum(name string) float64 {
	return m.SumOf(name, func(map[string]string) bool { return true })
}

// SumOf adds up the series whose labels are wanted.
func (m Metrics) SumOf(name string, wanted func(labels map[string]string) bool) (sum float64) {
	for _, series := range m[name].GetMetric() {
		labels := map[string]string{}
		for _, label := range series.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if wanted(labels) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return sum
}

// Metrics scrapes the process.
func (r *Replica) Metrics(ctx context.Context) (Metrics, error) {
	text, err := fetch(ctx, r.metrics+"/metrics")
	if err != nil {
		return nil, err
	}
	return ParseMetrics(text)
}

// Profile returns what /debug/pprof/ serves under name.
func (r *Replica) Profile(ctx context.Context, name string) ([]byte, error) {
	return fetch(ctx, r.pprof+"/debug/pprof/"+name)
}

// Footprint is what a process holds on to.
type Footprint struct{ HeapBytes, Goroutines float64 }

// Footprint collects the process's garbage and measures the rest. The metrics would not do:
// a collection during a scrape counts the scrape's own buffers as live.
func (r *Replica) Footprint(ctx context.Context) (f Footprint, err error) {
	// Twice, for a sync.Pool keeps its content through one collection.
	for range 2 {
		f.HeapBytes, err = r.number(ctx, "heap?gc=1&debug=1", "# HeapAlloc = ")
		if err != nil {
			return f, err
		}
	}
	f.Goroutines, err = r.number(ctx, "goroutine?debug=1", "goroutine profile: total ")
	return f, err
}

// number returns what follows label in a profile in text form.
func (r *Replica) number(ctx context.Context, profile, label string) (n float64, err error) {
	text, err := r.Profile(ctx, profile)
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(text, []byte(label))
	if _, err := fmt.Sscan(string(rest), &n); err != nil {
		return 0, fmt.Errorf("reading %q in the profile %s: %w", label, profile, err)
	}
	return n, nil
}

func fetch(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address, nil)
	if err != nil {
		return nil, err
	}
	// An idle connection and a compressor would count as the process's own.
	request.Close = true
	request.Header.Set("Accept-Encoding", "identity")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", request.URL, reply.Status)
	}
	return io.ReadAll(reply.Body)
}

package manager

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
)

// routePprof serves what `go tool pprof` and `go tool trace` read. Importing
// net/http/pprof would also put profiles on http.DefaultServeMux, and so on any
// server of the embedding program that uses it.
func routePprof(mux *http.ServeMux) {
	mux.HandleFunc("/debug/pprof/{$}", listProfiles)
	mux.HandleFunc("/debug/pprof/{name}", writeProfile)
	mux.Handle("/debug/pprof/profile", recording{pprof.StartCPUProfile, pprof.StopCPUProfile, 30})
	mux.Handle("/debug/pprof/trace", recording{trace.Start, trace.Stop, 1})
}

func listProfiles(w http.ResponseWriter, _ *http.Request) {
	for _, p := range pprof.Profiles() {
		fmt.Fprintf(w, "/debug/pprof/%s\n", p.Name())
	}
	fmt.Fprint(w, "/debug/pprof/profile?seconds=30\n/debug/pprof/trace?seconds=1\n")
}

func writeProfile(w http.ResponseWriter, r *http.Request) {
	p := pprof.Lookup(r.PathValue("name"))
	switch {
	case p == nil:
		http.NotFound(w, r)
	case r.FormValue("seconds") != "":
		http.Error(w, "only profile and trace take seconds: fetch this one twice, and compare with pprof's -base",
			http.StatusBadRequest)
	default:
		if gc, _ := strconv.Atoi(r.FormValue("gc")); gc > 0 {
			runtime.GC()
		}
		debug, _ := strconv.Atoi(r.FormValue("debug"))
		_ = p.WriteTo(w, debug) // It fails only if the client has gone.
	}
}

// A recording is a profile that is taken over some seconds.
type recording struct {
	start   func(io.Writer) error
	stop    func()
	seconds float64
}

func (p recording) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if seconds, err := strconv.ParseFloat(r.FormValue("seconds"), 64); err == nil && seconds > 0 {
		p.seconds = seconds
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := p.start(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer p.stop()
	await.Receive(r.Context(), time.After(time.Duration(p.seconds*float64(time.Second))))
}

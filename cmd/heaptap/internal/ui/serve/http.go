package serve

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/export"
	"github.com/heaptap/heaptap/snapshot"
)

// firstPollWait is less than Prometheus's default scrape timeout.
const firstPollWait = 5 * time.Second

// Handler serves the list of JVMs, /metrics, /report and the profiles under /debug/pprof.
func (f *Fleet) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{f})
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorLog:           slog.NewLogLogger(f.Log.Handler(), slog.LevelWarn),
		ErrorHandling:      promhttp.ContinueOnError, // one odd file must not hide the other JVMs
		DisableCompression: true,                     // gzhttp takes less time
	})

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", gzhttp.GzipHandler(metrics))
	mux.HandleFunc("GET /{$}", f.serveIndex)
	mux.HandleFunc("GET /report", f.withJVM(errorPage, f.serveReport))
	mux.HandleFunc("GET /debug/pprof/heap", f.profile(export.Pprof))
	mux.HandleFunc("GET /debug/pprof/allocs", f.profile(export.PprofSites))

	partial := time.Now().Add(firstPollWait)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-f.ready:
		case <-time.After(time.Until(partial)): // serve the JVMs that have been read so far
		}
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func (f *Fleet) profile(write func(io.Writer, *snapshot.Entry) error) http.HandlerFunc {
	return f.withJVM(http.Error, func(w http.ResponseWriter, _ *http.Request, jvm *view) {
		if jvm.Newest == nil {
			http.Error(w, "this JVM has no snapshot yet; `heaptap snapshot PID` takes one", http.StatusServiceUnavailable)
			return
		}
		respond(w, "application/octet-stream", func(body io.Writer) error { return write(body, jvm.Newest) })
	})
}

// withJVM finds the JVM that the jvm parameter names. Without one, it takes the only JVM, or the
// only one that runs, so that a sidecar's address outlasts a restart.
func (f *Fleet) withJVM(refuse func(http.ResponseWriter, string, int), handle func(http.ResponseWriter, *http.Request, *view)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name, all := r.URL.Query().Get("jvm"), f.current()
		var matches []*view
		for _, jvm := range all {
			if jvm.Name == name || name == "" && (jvm.Running || len(all) == 1) {
				matches = append(matches, jvm)
			}
		}
		switch {
		case len(matches) == 1:
			handle(w, r, matches[0])
		case name == "" && len(all) > 0:
			refuse(w, "There are several JVMs: add `?jvm=FILE` with a name that / lists.", http.StatusBadRequest)
		case name == "":
			refuse(w, "No JVM writes to this folder yet.", http.StatusNotFound)
		default:
			refuse(w, fmt.Sprintf("No JVM writes to %s: the file is gone, or its JVM exited longer ago than `--keep-exited`.", name), http.StatusNotFound)
		}
	}
}

// respond sends a body only once it is whole, so that a failure gets its status.
func respond(w http.ResponseWriter, contentType string, write func(io.Writer) error) {
	var body bytes.Buffer
	if err := write(&body); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", contentType)
	_, _ = body.WriteTo(w) // fails only if the client has left
}

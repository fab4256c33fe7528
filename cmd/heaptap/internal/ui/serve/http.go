package serve

import (
	"bytes"
	_ "embed"
	"errors"
	"html/template"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/export"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/history"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/report"
	"github.com/heaptap/heaptap/snapshot"
)

// firstPollWait is less than Prometheus's default scrape timeout.
const firstPollWait = 5 * time.Second

//go:embed index.html
var indexText string

var indexPage = sync.OnceValue(func() *template.Template {
	funcs := template.FuncMap{"style": report.Style, "bytes": humanize.Bytes, "ago": humanize.Time}
	return template.Must(template.New("index").Funcs(funcs).Parse(indexText))
})

// Handler serves the list of JVMs, /metrics, /report and the profiles under /debug/pprof.
func (f *Fleet) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{f})
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorLog:           slog.NewLogLogger(f.Log.Handler(), slog.LevelWarn),
		ErrorHandling:      promhttp.ContinueOnError, // one odd file must not hide the other JVMs
		DisableCompression: true,                     // gzhttp takes less time
	})
	var reporting sync.Mutex // a report reads a whole history, so memory allows one at a time

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", gzhttp.GzipHandler(metrics))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		respond(w, "text/html; charset=utf-8", func(body io.Writer) error { return indexPage().Execute(body, f.current()) })
	})
	mux.HandleFunc("GET /report", f.withJVM(func(w http.ResponseWriter, r *http.Request, jvm *view) {
		respond(w, "text/html; charset=utf-8", func(body io.Writer) error {
			reporting.Lock()
			defer reporting.Unlock()
			if err := r.Context().Err(); err != nil {
				return err
			}
			return writeReport(body, jvm)
		})
	}))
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
	return f.withJVM(func(w http.ResponseWriter, _ *http.Request, jvm *view) {
		if jvm.Newest == nil {
			http.Error(w, "this JVM has no snapshot yet; `heaptap snapshot PID` takes one", http.StatusServiceUnavailable)
			return
		}
		respond(w, "application/octet-stream", func(body io.Writer) error { return write(body, jvm.Newest) })
	})
}

// writeReport opens the file anew, so that what the report decodes is freed afterwards.
func writeReport(w io.Writer, jvm *view) error {
	h, err := history.Open(jvm.path)
	if err != nil {
		return err
	}
	return errors.Join(report.Write(w, h, jvm.Name), h.Close())
}

// withJVM finds the JVM that the jvm parameter names. Without one, it takes the only JVM, or the
// only one that runs, so that a sidecar's address outlasts a restart.
func (f *Fleet) withJVM(handle func(http.ResponseWriter, *http.Request, *view)) http.HandlerFunc {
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
			http.Error(w, "there are several JVMs; add ?jvm=FILE with a name that / lists", http.StatusBadRequest)
		default:
			http.Error(w, "no such JVM; / lists them", http.StatusNotFound)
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

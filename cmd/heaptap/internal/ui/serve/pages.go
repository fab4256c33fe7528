package serve

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"hash/fnv"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/history"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/report"
	"github.com/heaptap/heaptap/graph"
)

const htmlType = "text/html; charset=utf-8"

//go:embed pages.html
var pagesText string

var pages = sync.OnceValue(func() *template.Template {
	return template.Must(report.Layout().Funcs(template.FuncMap{"runKey": report.RunKey}).Parse(pagesText))
})

// plainPage is the list of JVMs, or a message.
type plainPage struct {
	Title, Message string
	Live           bool
	JVMs           []*view
}

func (f *Fleet) serveIndex(w http.ResponseWriter, _ *http.Request) {
	respond(w, htmlType, func(body io.Writer) error {
		return pages().ExecuteTemplate(body, "index", plainPage{Title: "JVMs", Live: true, JVMs: f.withProofs(f.current())})
	})
}

// errorPage is http.Error for people.
func errorPage(w http.ResponseWriter, message string, status int) {
	title := "No report"
	if status == http.StatusNotFound {
		title = "No such JVM"
	}
	w.Header().Set("Content-Type", htmlType)
	w.WriteHeader(status)
	_ = pages().ExecuteTemplate(w, "message", plainPage{Title: title, Message: message}) // fails only if the client has left
}

// serveReport answers an open report's question whether it is still current without reading the history.
func (f *Fleet) serveReport(w http.ResponseWriter, r *http.Request, jvm *view) {
	version := jvm.version()
	w.Header().Set("ETag", strconv.Quote(version))
	if strings.Contains(r.Header.Get("If-None-Match"), strconv.Quote(version)) {
		w.WriteHeader(http.StatusNotModified)
		return
	}

	var body bytes.Buffer
	f.reporting.Lock()
	err := r.Context().Err()
	if err == nil {
		err = writeReport(&body, jvm.path, report.Options{Name: jvm.Name, Run: r.URL.Query().Get("run"), Version: version, Analyst: f.Analyst})
	}
	f.reporting.Unlock()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		errorPage(w, fmt.Sprintf("The file %s is gone.", jvm.Name), http.StatusNotFound)
	case err != nil:
		errorPage(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", htmlType)
		_, _ = body.WriteTo(w) // fails only if the client has left
	}
}

// writeReport opens the file anew, so that what the report decodes is freed afterwards.
func writeReport(w io.Writer, path string, options report.Options) error {
	h, err := history.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(report.Write(w, h, options), h.Close())
}

// version changes when a report would have something new: a snapshot, a reading, an exit or a graph,
// or no file any more. A young collection alone is not worth reading the whole history for.
func (v *view) version() string {
	sum := fnv.New64a()
	_, err := os.Stat(v.path)
	_, _ = fmt.Fprintln(sum, v.progress, err == nil, graphFiles(filepath.Dir(v.path))) // a hash takes everything
	return strconv.FormatUint(sum.Sum64(), 36)
}

// graphFiles spells the names and sizes of a folder's graphs.
func graphFiles(folder string) string {
	var all strings.Builder
	entries, _ := os.ReadDir(folder) // a folder that cannot be listed shows none
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), graph.Extension) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			fmt.Fprintln(&all, entry.Name(), info.Size())
		}
	}
	return all.String()
}

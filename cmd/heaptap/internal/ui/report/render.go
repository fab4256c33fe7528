package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/javaname"
)

//go:embed page/*.html page/*.css page/*.js page/uplot
var assets embed.FS

// scripts share one scope, and main.js starts the others.
var scripts = []string{
	"uplot/uPlot.iife.min.js", "dom.js", "format.js", "history.js", "chart.js", "timeline.js",
	"table.js", "histogram.js", "graph.js", "flame.js", "main.js",
}

var pageTemplate = sync.OnceValue(func() *template.Template {
	script := "/* uPlot:\n" + concatenate("uplot/LICENSE") + "*/\n\"use strict\";\n" + concatenate(scripts...)
	scriptHash := sha256.Sum256([]byte(script))
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"script":     func() template.JS { return template.JS(script) },
		"scriptHash": func() string { return base64.StdEncoding.EncodeToString(scriptHash[:]) },
		"style":      Style,
		"pack":       pack,
		"json":       json.Marshal,
		"bytes":      humanize.Bytes,
		"count":      func(n uint64) table.Count { return table.Count(n) },
		"number":     func(n int) table.Count { return table.Count(n) },
		"rate":       func(perHour float64) string { return table.SizeChange(math.Ceil(perHour)).String() + "/h" },
		"countRate":  func(perHour float64) string { return table.CountChange(math.Ceil(perHour)).String() },
		"roughly":    leaks.Roughly,
		"rounded":    func(d time.Duration) time.Duration { return d.Round(100 * time.Microsecond) },
		"iso":        func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"sparkline":  sparkline,
		"ownFrame":   javaname.FirstOfApplication,
		"rank":       func(position int) int { return position + 1 },
		"isHolder":   func(hop, holder string) bool { return strings.TrimPrefix(hop, "static ") == holder },
		"isLimit":    func(size uint64) bool { return size > 0 && size < math.MaxInt64 },
		"minimum":    func() int { return leaks.MinSnapshots },
	}).ParseFS(assets, "page/*.html"))
})

// Style is the report's style sheet, for pages that link to reports.
func Style() template.CSS { return template.CSS(concatenate("uplot/uPlot.min.css", "style.css")) }

func (p *page) render(w io.Writer) error { return pageTemplate().Execute(w, p) }

func concatenate(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		text, err := assets.ReadFile("page/" + name)
		if err != nil {
			panic(err)
		}
		all.Write(text)
		all.WriteByte('\n')
	}
	return all.String()
}

// pack gzips and base64-encodes a block. The result has no character that means anything in HTML.
func pack(block []byte) (template.HTML, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if _, err := zip.Write(block); err != nil {
		return "", err
	}
	err := zip.Close()
	return template.HTML(base64.StdEncoding.EncodeToString(packed.Bytes())), err
}

// sparkline returns an SVG point list in a box of 100 by 100.
func sparkline(series []leaks.Point) string {
	first := series[0].Time
	span := max(series[len(series)-1].Time.Sub(first), 1)
	peak := uint64(1)
	for _, point := range series {
		peak = max(peak, point.Bytes)
	}
	var points strings.Builder
	for _, point := range series {
		fmt.Fprintf(&points, "%.1f,%.1f ", 100*float64(point.Time.Sub(first))/float64(span), 100-100*float64(point.Bytes)/float64(peak))
	}
	return points.String()
}

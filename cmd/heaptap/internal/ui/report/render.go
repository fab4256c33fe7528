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
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/javaname"
)

//go:embed page/*.html page/*.css page/*.js page/uplot
var assets embed.FS

// A page's scripts share one scope, and the last starts the others.
var (
	commonScripts = []string{"dom.js", "format.js", "theme.js", "place.js", "live.js"}
	reportScripts = []string{
		"uplot/uPlot.iife.min.js", "address.js", "controls.js", "history.js", "chart.js", "timeline.js", "table.js", "histogram.js",
		"references.js", "frames.js", "flame.js", "allocations.js", "ownership.js", "runs.js", "main.js",
	}
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	script := "/* uPlot:\n" + concatenate("uplot/LICENSE") + "*/\n" + joinScripts(reportScripts...)
	return template.Must(newTemplate("page.html", script).Funcs(template.FuncMap{
		"pack":      pack,
		"json":      json.Marshal,
		"count":     func(n uint64) table.Count { return table.Count(n) },
		"number":    func(n int) table.Count { return table.Count(n) },
		"gain":      func(n uint64) table.SizeChange { return table.SizeChange(n) },
		"change":    func(n int64) table.SizeChange { return table.SizeChange(n) },
		"describe":  graphs.Describe,
		"rate":      func(perHour float64) string { return table.SizeChange(math.Ceil(perHour)).String() + "/h" },
		"countRate": func(perHour float64) string { return table.CountChange(math.Ceil(perHour)).String() + "/h" },
		"percent": func(part, whole uint64) string {
			return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
		},
		"roughly":   leaks.Roughly,
		"rounded":   func(d time.Duration) time.Duration { return d.Round(100 * time.Microsecond) },
		"sparkline": sparkline,
		"ownFrame":  javaname.FirstOfApplication,
		"rank":      func(position int) int { return position + 1 },
		"isHolder":  func(hop, holder string) bool { return strings.TrimPrefix(hop, "static ") == holder },
		"isLimit":   func(size uint64) bool { return size > 0 && size < math.MaxInt64 },
	}).ParseFS(assets, "page/*.html"))
})

// Layout returns a template for pages that link to reports. It defines what page/layout.html does, and its
// script keeps the element "content" current on a page that has the element "live".
func Layout() *template.Template { return newTemplate("", joinScripts("index.js")) }

var stateTitles = map[leaks.State]string{
	leaks.OutOfMemory: "Ran out of memory", leaks.NearlyFull: "Nearly full", leaks.Growing: "Growing",
	leaks.GrewAndStayed: "Grew and stayed", leaks.Healthy: "Healthy", leaks.TooLittleData: "Too little data",
}

func newTemplate(name, script string) *template.Template {
	scriptHash := sha256.Sum256([]byte(script))
	return template.Must(template.New(name).Funcs(template.FuncMap{
		"script":     func() template.JS { return template.JS(script) },
		"scriptHash": func() string { return base64.StdEncoding.EncodeToString(scriptHash[:]) },
		"style":      func() template.CSS { return template.CSS(concatenate("uplot/uPlot.min.css", "style.css")) },
		"bytes":      humanize.Bytes,
		"iso":        func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"stateTitle": func(state leaks.State) string { return stateTitles[state] },
		"prose":      splitProse,
	}).ParseFS(assets, "page/layout.html"))
}

func (p *page) render(w io.Writer) error { return pageTemplate().Execute(w, p) }

func joinScripts(names ...string) string {
	return "\"use strict\";\n" + concatenate(commonScripts...) + concatenate(names...)
}

type phrase struct {
	Text   string
	IsCode bool
}

// splitProse finds the commands in a text, which are in backquotes.
func splitProse(text string) (phrases []phrase) {
	for i, part := range strings.Split(text, "`") {
		phrases = append(phrases, phrase{Text: part, IsCode: i%2 == 1})
	}
	return phrases
}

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

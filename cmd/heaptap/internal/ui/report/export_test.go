package report

import (
	"io"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/snapshot"
)

// WriteWithin writes a page that has only so many bytes for its classes' counts, and returns how many it used.
func WriteWithin(w io.Writer, history *snapshot.History, columnBytes int) (int, error) {
	p := newPage(history, Options{Name: "app.htap"}, budget{columnBytes: columnBytes})
	return len(p.Runs[0].Columns), p.render(w)
}

// WriteWithVerdict writes a page with a verdict that its history need not bear out.
func WriteWithVerdict(w io.Writer, history *snapshot.History, verdict leaks.Result) error {
	p := newPage(history, Options{Name: "app.htap"}, pageBudget)
	p.Choices[0].verdict = &verdict
	p.Runs[0] = p.newRunPage(p.Choices[0], pageBudget)
	return p.render(w)
}

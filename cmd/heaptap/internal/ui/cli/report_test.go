package cli

import (
	"bytes"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/graphtest"
)

func TestReportIsNamedAfterItsInput(t *testing.T) {
	path := sampleFile(t)
	t.Chdir(t.TempDir())
	succeed(t, "report", path)
	page, err := os.ReadFile("app.html")
	if err != nil || string(page) != succeed(t, "report", path, "-o", "-") || !strings.Contains(string(page), "com.shop.Main") {
		t.Errorf("app.html has %d bytes: %v", len(page), err)
	}
}

func TestReportOnAFileWithoutRecords(t *testing.T) {
	content, err := os.ReadFile(sampleFile(t))
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{0, 50} {
		if page := succeed(t, "report", fileWith(t, content[:size]), "-o", "-"); !strings.Contains(page, "no records yet") {
			t.Errorf("the page on the first %d bytes does not say that there are no records", size)
		}
	}
}

// cacheGraph writes a graph in which a.Cache.all has so many a.Item.
func cacheGraph(t *testing.T, items int) string {
	h := graphtest.NewHeap()
	item, array := h.Class("a.Item", 0), h.Array(h.Class("java.lang.Object[]", 0), items)
	for range items {
		h.Append(array, h.New(item))
	}
	h.Static(h.Class("a.Cache", 0), "all", array)
	var content bytes.Buffer
	path := filepath.Join(t.TempDir(), "app.hgraph")
	if err := errors.Join(h.Graph(t).Write(&content), os.WriteFile(path, content.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReportAndRefsTakeGraphs(t *testing.T) {
	small, large := cacheGraph(t, 1000), cacheGraph(t, 3000)
	for want, files := range map[string][]string{"largest first": {large}, "by growth since": {small, large}} {
		page := succeed(t, append([]string{"report", "-o", "-"}, files...)...)
		if !strings.Contains(page, want) || !strings.Contains(page, "static a.Cache.all") || !strings.Contains(page, "<p>3,000 ") {
			t.Errorf("the page on %d graphs lacks its holder, or %q", len(files), want)
		}
	}
	if row := jsonRows(t, "refs", large, "Item")[0]; row["references"] != 3000.0 || row["exact"] != true {
		t.Errorf("got %v", row)
	}
	for status, args := range map[int][]string{1: {sampleFile(t), "--run", "2"}, 2: {large, "--run", "1"}} {
		if r := heaptap(append([]string{"report", "-o", "-"}, args...)...); r.status != status || !strings.Contains(r.stderr, "has no run") {
			t.Errorf("%v: status %d: %s", args, r.status, r.stderr)
		}
	}
}

func TestServeRefusesWhatItCannotDo(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	folder := t.TempDir()
	for _, c := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{folder + "/missing.htap"}, 1, "serve its folder"},
		{[]string{folder, "--listen", taken.Addr().String()}, 1, "choose another address"},
		{[]string{folder, "--listen", "localhost"}, 2, "HOST:PORT"},
		{[]string{folder, "--top", "-1"}, 2, "negative"},
	} {
		if r := heaptap(append([]string{"serve"}, c.args...)...); r.status != c.status || !strings.Contains(r.stderr, c.says) {
			t.Errorf("serve %v: status %d: %s", c.args, r.status, r.stderr)
		}
	}
}

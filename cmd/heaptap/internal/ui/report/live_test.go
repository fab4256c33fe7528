package report_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/serve"
	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func serveFolder(t testing.TB, folder string) *httptest.Server {
	fleet, err := serve.Open(folder, serve.Options{KeepExited: time.Hour, Log: slog.New(slog.DiscardHandler), Analyst: newAnalyst()})
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	polling.Go(func() { fleet.Run(ctx) })
	server := httptest.NewServer(fleet.Handler())
	t.Cleanup(func() {
		server.Close()
		stop()
		polling.Wait()
	})
	return server
}

func testLiveReport(t *tab) {
	first := startLeak(t)
	server := serveFolder(t, filepath.Dir(first.path))
	t.open(server.URL + "/report?jvm=app.htap#histogram")
	t.await(`document.title.startsWith("app.htap · pid 4711 on shop-1")`)
	t.press("#histogram [type=search]", "shop.ca")
	t.expect("#histogram tbody", "Cart 71,000")
	const top = `Math.round(document.getElementById("histogram").getBoundingClientRect().top)`
	before := evaluate[int](t, top)

	// The graph adds two sections above the reader.
	first.write(1)
	first.writeGraph("app-1.hgraph", 100)
	t.expect("#histogram tbody", "Cart 76,000")
	t.expect("#holders", snapshottest.LeakHolder)
	t.await(fmt.Sprintf("Math.abs(%s - %d) < 2", top, before))
	must(t, t.driver.typeKeys("rt"))
	t.expect("#histogram [type=search]:focus", "shop.cart")

	// After a restart the reader stays with the run that they were reading.
	t.expect(".suspect", "full in about")
	must(t, first.Close())
	second := startJVM(t, first.path, 4712, snapshottest.Shape{Snapshots: 1, Classes: 20}, nil)
	t.await(query("option") + `?.text.startsWith("run 2: pid 4712")`)
	t.expect("#ended", "This JVM has exited")
	t.expect("#histogram tbody", "Cart 76,000")
	if text := t.texts("main")[0]; strings.Contains(text, "full in") {
		t.Errorf("a JVM that has exited has a forecast: %s", text)
	}
	t.press(".runs a", enter)
	t.expect(".summary", "pid 4712")

	must(t, second.Close())
	must(t, os.Remove(first.path))
	t.expect("#live", "File is gone")
	t.reload()
	t.expect("main", "No such JVM", "app.htap", "See all JVMs")
}

var longName = "com.example." + strings.Repeat("VeryLongGeneratedName", 9)[:174]

// leakLongName gives the class that leaks a name of 186 characters.
func leakLongName(s *snapshot.Snapshot) {
	for _, row := range s.Classes {
		if row.Class.Name == snapshottest.LeakClass {
			row.Class.Name = longName
		}
	}
}

func testLiveIndex(t *tab) {
	folder := t.TempDir()
	server := serveFolder(t, folder)
	t.open(server.URL)
	t.expect("main", "No JVM writes to this folder yet")

	shop := startJVM(t, filepath.Join(folder, "shop.htap"), 4711, leaking, leakLongName)
	t.expect("tbody tr", "shop.htap running", "pid 4711 on shop-1", "Growing", longName)
	t.inspect("long-name")
	t.run(query("tbody a") + ".focus()")
	startJVM(t, filepath.Join(folder, "admin.htap"), 1, snapshottest.Shape{Snapshots: 8, Classes: 20}, nil)
	t.expect("tbody tr", "admin.htap", "Healthy")
	t.expect("a:focus", "shop.htap")

	must(t, shop.Close())
	startJVM(t, shop.path, 4712, snapshottest.Shape{Snapshots: 1, Classes: 20}, func(s *snapshot.Snapshot) { s.Time = shop.newest.Add(time.Minute) })
	t.expect("tbody tr:last-child", "pid 4712", "Too little data", "The run before")
	t.inspect("index")

	t.open(evaluate[string](t, query("tbody .note a")+".href"))
	t.expect(".summary", "pid 4711")
	t.inspect("live")
	t.open(evaluate[string](t, query("a.home")+".href"))
	t.expect("h1", "JVMs")
	t.open(server.URL + "/report?jvm=gone.htap")
	t.inspect("missing")

	t.open(server.URL)
	server.Close()
	t.expect("#live", "Not connected")
}

package report

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/heaptap/heaptap/internal/testing/testenv"
)

var screenshots = flag.String("screenshots", "", "save a picture of each tested page in this folder")

// startBrowser runs a headless Chromium that makes no connections of its own.
func startBrowser(t testing.TB) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	must(t, chromedp.Do(ctx))
	return ctx
}

// tab is an open report. Anything on its console fails the test, a refused request included.
type tab struct {
	testing.TB
	ctx context.Context
}

func openTab(t testing.TB, browser context.Context, p *page) *tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	file, err := os.Create(path)
	must(t, err)
	must(t, p.render(file))
	must(t, file.Close())

	ctx, cancel := chromedp.NewContext(browser)
	tab := &tab{t, ctx}
	tab.do(chromedp.EmulateViewport(1280, 800))
	messages, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range messages {
			if err == nil {
				t.Errorf("console: %v", message)
			}
		}
	}()
	t.Cleanup(func() {
		if *screenshots != "" {
			picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
			must(t, err)
			must(t, os.WriteFile(filepath.Join(*screenshots, filepath.Base(t.Name())+".png"), picture, 0o644))
		}
		cancel()
		<-drained
	})
	tab.load(chromedp.Navigate("file://" + path))
	return tab
}

func (t *tab) load(navigation chromedp.Action[chromedp.Void]) {
	t.Helper()
	t.do(navigation, chromedp.WaitReady(`body[aria-busy="false"], #failure:not([hidden])`))
}

func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	must(t, chromedp.Do(t.ctx, steps...))
}

func evaluate[T any](t *tab, script string) T {
	t.Helper()
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	must(t, err)
	return value
}

// press focuses an element and types. Text in an input is replaced.
func (t *tab) press(selector, keys string) {
	t.Helper()
	evaluate[bool](t, `{ const node = document.querySelector(`+strconv.Quote(selector)+`); node.focus(); node.select?.(); true }`)
	t.do(chromedp.KeyEvent(keys))
}

// texts returns what each matching element shows, with single spaces.
func (t *tab) texts(selector string) []string {
	t.Helper()
	return evaluate[[]string](t, `[...document.querySelectorAll(`+strconv.Quote(selector)+`)]
		.filter((node) => node.checkVisibility()).map((node) => node.innerText.replace(/\s+/g, " ").trim())`)
}

// expect fails unless the first matching element shows each of the texts.
func (t *tab) expect(selector string, wanted ...string) {
	t.Helper()
	shown := t.texts(selector)
	if len(shown) == 0 {
		t.Fatalf("the page shows no %s", selector)
	}
	for _, want := range wanted {
		if !strings.Contains(shown[0], want) {
			t.Errorf("%s shows %q, want %q in it", selector, shown[0], want)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

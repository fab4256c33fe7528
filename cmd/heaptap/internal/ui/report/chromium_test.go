package report_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// startChromium runs a headless Chromium that can reach nothing but the test's own servers.
func startChromium(t testing.TB) browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(testenv.Patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	must(t, chromedp.Do(ctx))
	return func(t testing.TB) *tab { return newChromiumTab(ctx, t) }
}

type chromiumTab struct{ ctx context.Context }

// newChromiumTab fails the test for anything on the console, a request that the page's policy refused included.
// Requests that a server refused are part of some tests.
func newChromiumTab(browser context.Context, t testing.TB) *tab {
	ctx, cancel := chromedp.NewContext(browser)
	tab := &tab{t, chromiumTab{ctx}}
	tab.do(chromedp.EmulateViewport(1280, 800))
	messages, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range messages {
			if err == nil && !strings.Contains(message.String(), "Failed to load resource") {
				t.Errorf("console: %v", message)
			}
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-drained
	})
	return tab
}

func (c chromiumTab) run(steps ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, testenv.Patience)
	defer cancel()
	return chromedp.Do(ctx, steps...)
}

func (c chromiumTab) navigate(url string) error { return c.run(chromedp.Navigate(url)) }
func (c chromiumTab) reload() error             { return c.run(chromedp.Reload()) }

func (c chromiumTab) typeKeys(keys string) error {
	return c.run(chromedp.KeyEvent(strings.ReplaceAll(keys, enter, kb.Enter)))
}

func (c chromiumTab) evaluate(expression string) (json.RawMessage, error) {
	text, err := chromedp.Run(c.ctx, chromedp.Evaluate[string](asJSON(expression), chromedp.EvalAwaitPromise))
	return json.RawMessage(text), err
}

// do runs steps that only Chromium takes.
func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	must(t, chromedp.Do(t.driver.(chromiumTab).ctx, steps...))
}

package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

// fullRig serves JVMs that leak objects and buffers, one that ran out of memory, and an exited one with every kind of value.
func fullRig(t *testing.T) *rig {
	r := newRig(t)
	r.write(r.jvm("leaking.htap", 1, 0), snapshottest.NewGenerator(leaking), 10)
	snapshottest.NewSample().Write(t, filepath.Join(r.folder, "sample.htap"))
	buffers := r.jvm("buffers.htap", 2, 0)
	for n := uint64(10); n <= 50; n++ {
		s := &snapshot.Snapshot{Collection: snapshot.Collection{Kind: snapshot.Full, Time: reading(n).Time}, Process: reading(n).Process}
		must(t, buffers.WriteSnapshot(s))
	}
	must(t, buffers.WriteCalls(reading(50).Time, []snapshot.CallCount{{Class: "a.Pool", Name: "take", Signature: "(): int", Calls: 1}}))
	died := r.jvm("died.htap", 3, 0)
	must(t, errors.Join(died.WriteOutOfMemory(snapshot.OutOfMemory{Time: time.Now(), Resource: snapshot.HeapResource}), died.WriteExit(snapshot.Exit{Time: time.Now()}), died.Close()))
	r.pollAfter(0)
	return r
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(testenv.Path(path))
	must(t, err)
	return string(text)
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, out)
	}
}

func TestPromtoolAcceptsMetricsAndRules(t *testing.T) {
	promtool(t, fullRig(t).get("/metrics", http.StatusOK), "check", "metrics")
	promtool(t, "", "check", "rules", "--lint-fatal", testenv.Path("deploy/alerts.yml"))
	promtool(t, "", "test", "rules", testenv.Path("deploy/alerts_test.yml"))
}

func TestRulesDashboardAndManualNameServedMetrics(t *testing.T) {
	metrics, manual := fullRig(t).get("/metrics", http.StatusOK), readFile(t, "docs/reference.md")
	for _, f := range families {
		if !strings.Contains(metrics, "\n"+f.name+"{") || !strings.Contains(manual, "`"+f.name+"`") {
			t.Errorf("%s is not both served and documented", f.name)
		}
	}
	for _, path := range []string{"deploy/alerts.yml", "deploy/dashboard.json", "docs/reference.md"} {
		for _, name := range regexp.MustCompile(`heaptap_\w+`).FindAllString(readFile(t, path), -1) {
			if !strings.Contains(metrics, "\n"+name+"{") {
				t.Errorf("%s names %s, which is not served", path, name)
			}
		}
	}
}

// startPrometheus scrapes target with the shipped rules, and returns Prometheus's address.
func startPrometheus(t *testing.T, target string) string {
	folder := t.TempDir()
	config := fmt.Sprintf(`
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [%q]
scrape_configs: [{job_name: heaptap, static_configs: [{targets: [%q], labels: {version: v2}}]}]
`, testenv.Path("deploy/alerts.yml"), target)
	must(t, os.WriteFile(filepath.Join(folder, "prometheus.yml"), []byte(config), 0o600))

	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := free.Addr().String()
	must(t, free.Close())
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "prometheus"), "--web.listen-address="+address,
		"--config.file="+filepath.Join(folder, "prometheus.yml"), "--storage.tsdb.path="+filepath.Join(folder, "data"), "--log.level=error")
	cmd.Stderr = os.Stderr
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	return address
}

// query returns the labels of each series in the answer.
func query(address, expression string) ([]map[string]string, error) {
	response, err := http.PostForm("http://"+address+"/api/v1/query", url.Values{"query": {expression}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Metric map[string]string }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, err
	}
	if answer.Error != "" {
		return nil, fmt.Errorf("%s: %s", expression, answer.Error)
	}
	var series []map[string]string
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric)
	}
	return series, nil
}

func TestRealPrometheus(t *testing.T) {
	server := httptest.NewServer(fullRig(t).handler)
	t.Cleanup(server.Close)
	address := startPrometheus(t, server.Listener.Addr().String())

	for _, expression := range []string{
		`sum_over_time(up[1m]) >= 2`,
		`ALERTS{alertname="HeaptapLeakSuspected", jvm="leaking.htap", holder="com.shop.CartCache.byUser"}`,
		`ALERTS{alertname="HeaptapSnapshotsStale", jvm="leaking.htap"}`,
		`ALERTS{alertname="HeaptapOutOfMemory", jvm="died.htap", resource="heap"}`,
		`heaptap_class_bytes{jvm="sample.htap", class="com.shop.Cart"} == 96000`,
	} {
		testenv.Eventually(t, expression, func() bool {
			series, _ := query(address, expression) // fails while Prometheus starts
			return len(series) == 1
		})
	}

	classes, err := query(address, `heaptap_class_objects{jvm="sample.htap"}`)
	must(t, err)
	for _, name := range snapshottest.HostileNames {
		if !slices.ContainsFunc(classes, func(labels map[string]string) bool { return labels["class"] == name }) {
			t.Errorf("Prometheus has no class %q", name)
		}
	}

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal([]byte(readFile(t, "deploy/dashboard.json")), &dashboard))
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels")
	}
	variables := strings.NewReplacer("$instance", ".*", "$jvm", ".*", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			if series, err := query(address, variables.Replace(target.Expr)); len(series) == 0 {
				t.Errorf("%s has no result: %v", target.Expr, err)
			}
		}
	}
}

package cli

import (
	"net"
	"os"
	"strings"
	"testing"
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

package e2e

import (
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

func TestServeFollowsARealJVM(t *testing.T) {
	folder := t.TempDir()
	server := jvmtest.StartCommand(t, exec.Command(jvmtest.CLI(t), "serve", folder, "--listen", "0"))
	var address string
	testenv.Eventually(t, "serve listens on loopback", func() bool {
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(server.Stderr())
		return address != ""
	})
	await := func(path, text string) {
		t.Helper()
		testenv.Eventually(t, path+" has "+text, func() bool {
			response, err := http.Get(address + path)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			return err == nil && strings.Contains(string(body), text)
		})
	}

	jvm := jvmtest.Start(t, jvmtest.Newest(t), jvmrun.G1, jvmtest.AgentPath(t, "file="+folder+"/a.htap"),
		"-cp", jvmtest.Compile(t, "testdata/serve"), "Orders")
	for range 8 {
		jvm.Ask("leak")
		jvmtest.Heaptap(t, "snapshot", strconv.Itoa(jvm.PID))
	}
	await("/metrics", `heaptap_class_objects{class="Orders$Order",jvm="a.htap"} 80000`)
	await("/metrics", `heaptap_leak_suspect_rank{class="Orders$Order",holder="Orders.pending",jvm="a.htap",kind="heap"} 1`)
	await("/metrics", `heaptap_jvm_running{jvm="a.htap"} 1`)
	await("/report", "static Orders.pending")
	jvm.Finish()
	await("/metrics", `heaptap_jvm_running{jvm="a.htap"} 0`)

	if err := syscall.Kill(server.PID, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	server.Finish()
	if n := strings.Count(server.Stderr(), "holder=Orders.pending"); n != 1 {
		t.Errorf("the suspect was announced %d times", n)
	}
}

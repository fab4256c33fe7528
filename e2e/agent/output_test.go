package agent_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

func TestFullDisk(t *testing.T) {
	needRoot(t)
	cmd := java(t, jvmtest.Newest(t), jvmtest.AgentPath(t, "file=disk/"+historyFile, "refs=off"))
	const script = `mkdir disk && mount -t tmpfs -o size=64k none disk && exec "$@"`
	jvm := start(t, under(t, cmd, "unshare", "--mount", "sh", "-c", script, "sh"))
	jvm.collect()
	jvm.Ask("shell cat /dev/zero >disk/ballast")
	full := jvm.collect()
	for full.Dropped < 3 {
		full = jvm.collect()
	}
	jvm.Ask("shell rm disk/ballast")
	if freed := jvm.collect(); freed.Snapshots != full.Snapshots+1 {
		t.Errorf("writing did not resume: %+v", freed)
	}
	jvm.Ask("shell cp disk/* .")
	jvm.Finish()
	requireMessages(t, jvm.Stderr(), "no space left on device")
	requireSnapshots(t, jvm.path(historyFile), int(full.Snapshots)+1)
}

func TestFileSizeLimit(t *testing.T) {
	cmd := java(t, jvmtest.Newest(t), agentWith(t, "refs=off"), "-XX:-UsePerfData")
	jvm := start(t, under(t, cmd, "prlimit", "--fsize=16000"))
	full := jvm.collect()
	for full.Dropped == 0 {
		full = jvm.collect()
	}
	if next := jvm.collect(); next.Snapshots != full.Snapshots+1 {
		t.Errorf("writing did not resume: %+v", next)
	}
	jvm.Finish()
	requireMessages(t, jvm.Stderr(), "file too large")
	requireSnapshots(t, jvm.path(historyFile), int(full.Snapshots)+1)
}

func TestKilledAndRestarted(t *testing.T) {
	file := filepath.Join(t.TempDir(), historyFile)
	random := rand.New(rand.NewPCG(1, 2))
	written := map[int]uint64{}
	for range 5 {
		jvm := start(t, java(t, jvmtest.Newest(t), jvmtest.AgentPath(t, "file="+file, "interval=10ms", "force=on")))
		written[jvm.PID] = jvm.collect().Snapshots
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		jvm.Kill()
	}
	found := map[int]uint64{}
	for _, entry := range jvmtest.History(t, file).Entries() {
		found[entry.Header.PID]++
	}
	for pid, least := range written {
		if found[pid] < least {
			t.Errorf("%d snapshots of process %d are left, of at least %d", found[pid], pid, least)
		}
	}
}

func TestAlerts(t *testing.T) {
	const command = `alert_command=echo "$HEAPTAP_ALERT $HEAPTAP_CLASS $HEAPTAP_PID $OWN $(grep SigBlk /proc/self/status) $(ls /proc/self/fd | wc -l)"`
	cmd := java(t, jvmtest.Newest(t), agentWith(t, "alert_class=25%", "alert_heap=45%", "alert_metaspace=1k", "graph=off", "log=agent.log", command))
	cmd.Env = append(cmd.Env, "OWN=inherited")
	jvm := start(t, cmd)
	for _, megabytes := range []string{"0", "1", "9", "0", "6", "0"} {
		jvm.Ask("megabytes " + megabytes)
		jvm.collect()
	}
	testenv.Eventually(t, "the commands", func() bool { return strings.Count(jvm.Stderr(), "\n") >= 3 })
	jvm.Finish()
	jvm.requireQuiet()
	requireMessages(t, read(t, jvm.path("agent.log")), "alert: metaspace takes", "alert: long[] takes 10 MiB, 31%", "alert: live objects take")
	for _, subject := range []string{"metaspace ", "class long[]", "heap "} {
		// No signal is blocked, and ls sees only the standard streams and its own folder.
		if line := fmt.Sprintf("%s %d inherited SigBlk:\t%016d 4\n", subject, jvm.PID, 0); strings.Count(jvm.Stderr(), line) != 1 {
			t.Errorf("the command did not print %q once", line)
		}
	}
}

func requirePrivate(t *testing.T, path string) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("%s: %v, %v", path, info, err)
	}
}

func TestFullLogPipeStopsNothingElse(t *testing.T) {
	for _, destination := range []string{"stderr", "pipe"} {
		t.Run(destination, func(t *testing.T) {
			cmd := java(t, jvmtest.Newest(t), agentWith(t, "top=3", "log="+destination))
			// The JVM keeps the pipe open and never reads it. dd ends once it is full.
			const script = `mkfifo pipe && exec 7<>pipe; dd if=/dev/zero of=pipe oflag=nonblock 2>/dev/null; exec "$@" 2>pipe`
			jvm := start(t, under(t, cmd, "sh", "-c", script, "sh"))
			for range 3 {
				jvm.collect()
			}
			jvm.request(control.Snapshot, "")
			jvm.Ask("exhaust 1")
			last := jvm.request(control.Detach, "")
			jvm.Finish()
			if last.Dropped != 0 || last.Snapshots < 4 || last.DroppedLogLines < last.Snapshots {
				t.Errorf("want every snapshot written and its line dropped: %+v", last)
			}
			requireLeakOnRecord(t, jvm.path("app-oom.zip"))
		})
	}
}

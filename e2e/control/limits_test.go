package control

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/limits"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

var users atomic.Int64

// asNewUser is a wrapper for a process whose threads alone count against its RLIMIT_NPROC.
func asNewUser() []string {
	uid := 200_000 + int64(os.Getpid())*100 + users.Add(1)
	return []string{"setpriv", fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", uid), "--clear-groups", "--pdeathsig=keep"}
}

// publicAgent is a copy of the library that any user may load.
func publicAgent(t *testing.T) string {
	t.Helper()
	dir := publicDir(t)
	run(t, "cp", jvmtest.Agent(t), dir)
	return filepath.Join(dir, "libheaptap.so")
}

func (j target) procStatus() procfs.ProcStatus {
	j.t.Helper()
	proc, err := procfs.NewProc(j.PID)
	check(j.t, err)
	status, err := proc.NewStatus()
	check(j.t, err)
	return status
}

// threads counts those whose name has the prefix.
func (j target) threads(prefix string) (count uint64) {
	j.t.Helper()
	threads, err := procfs.AllThreads(j.PID)
	check(j.t, err)
	for _, thread := range threads {
		if name, err := thread.Comm(); err == nil && strings.HasPrefix(name, prefix) {
			count++
		}
	}
	return count
}

// limit sets a soft limit, as the JVM's user: root may lack CAP_SYS_RESOURCE.
func (j target) limit(resource string, value uint64) {
	j.t.Helper()
	uid := j.procStatus().UIDs[0]
	run(j.t, "setpriv", fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", uid), "--clear-groups",
		"prlimit", "--pid", j.pid, fmt.Sprintf("--%s=%d:", resource, value))
}

// inPidsCgroup moves the JVM into a new cgroup, below one that has the limit.
func (j target) inPidsCgroup(limit uint64) {
	j.t.Helper()
	own, err := limits.CgroupDirs(os.Getpid(), "pids")
	check(j.t, err)
	if len(own) == 0 {
		testenv.Missing(j.t, "a pids cgroup")
	}
	outer := filepath.Join(own[0], "heaptap-test-"+j.pid)
	inner := filepath.Join(outer, "inner")
	j.t.Cleanup(func() {
		j.Kill()
		_, _ = os.Remove(inner), os.Remove(outer)
	})
	if os.MkdirAll(inner, 0o755) != nil || os.WriteFile(filepath.Join(outer, "pids.max"), fmt.Append(nil, limit), 0) != nil {
		testenv.Missing(j.t, "a writable pids cgroup")
	}
	check(j.t, os.WriteFile(filepath.Join(inner, "cgroup.procs"), []byte(j.pid), 0))
}

func TestNearALimitNothingStarts(t *testing.T) {
	for _, c := range []struct {
		name, needs string
		approach    func(target)
	}{
		{"ulimit -n", "32 file descriptors", func(j target) { j.limit("nofile", 128); j.Ask("files 6") }},
		{"ulimit -u", "16 threads", func(j target) { j.limit("nproc", j.threads("")+12) }},
		{"pids.max", "16 threads", func(j target) { j.inPidsCgroup(j.threads("") + 4) }},
		{"ulimit -d", "128 MiB of data", func(j target) { j.limit("data", j.procStatus().VmData+24<<20) }},
		{"ulimit -v", "GiB of address space", func(j target) { j.limit("as", j.procStatus().VmSize+512<<20) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
				j := startUnder(t, jdk, asNewUser(), "-Xmx64m", "-Xint", "-XX:+StartAttachListener")
				c.approach(j)
				j.refuses(c.name, "attach")
				j.refuses(c.needs, "snapshot")
				if strings.Contains(read(t, j.proc("maps")), "heaptap.so") {
					t.Error("the command loaded the library")
				}

				// jcmd checks nothing, so the library must.
				jvm, threads := open(t, j.PID), j.threads("")
				if err := jvm.Load(t.Context(), publicAgent(t), ""); err == nil {
					t.Error("the library started")
				}
				testenv.Eventually(t, "the library's reason, and no thread of its own", func() bool {
					return strings.Contains(j.Stderr(), c.name) && strings.Contains(j.Stderr(), c.needs) && j.threads("") == threads
				})
				if j.Ask("thread") != "true" {
					t.Error("the application cannot start a thread")
				}
				_, err := jvm.Jcmd(t.Context(), "VM.uptime")
				check(t, err)
				j.finishQuietly()
			})
		})
	}
}

func TestJustEnoughRoom(t *testing.T) {
	j := startUnder(t, jvmtest.Newest(t), asNewUser(), "-Xmx64m", "-Xint", "-XX:+StartAttachListener")
	j.limit("nofile", 128)
	j.Ask("files 36")
	j.limit("nproc", j.threads("")+16)
	j.limit("data", j.procStatus().VmData+136<<20)
	j.heaptap("attach", "offheap=on")
	j.snapshot(held)
	if j.Ask("thread") != "true" {
		t.Error("the application cannot start a thread")
	}

	// With no thread left, the attach listener makes the agent's calls.
	testenv.Eventually(t, "the agent's rest", func() bool { return j.threads("heaptap") == 6 })
	j.limit("nproc", 1)
	j.snapshot(held)
	j.heaptap("detach")
	j.finishQuietly()
}

func TestCommandsSpareAJVMThatCannotListen(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		j := startUnder(t, jdk, asNewUser(), "-Xmx64m", "-Xint", "-agentpath:"+publicAgent(t))
		j.limit("nproc", 1)
		j.refuses("ulimit -u", "status")
		j.limit("nproc", 100)
		j.limit("nofile", 3)
		j.refuses("ulimit -n", "snapshot")
		j.limit("nofile", 100)
		j.snapshot(held)
		j.finishQuietly()
	})
}

func TestApplicationStartsWithoutTheAgentNearALimit(t *testing.T) {
	jdk := jvmtest.Newest(t)
	plain := startUnder(t, jdk, asNewUser(), "-Xmx64m", "-Xint")
	for name, limit := range map[string]string{
		"ulimit -n": "--nofile=16",
		"ulimit -u": fmt.Sprint("--nproc=", plain.threads("")+2),
		"ulimit -d": fmt.Sprint("--data=", plain.procStatus().VmData+24<<20),
	} {
		j := startUnder(t, jdk, append(asNewUser(), "prlimit", limit), "-Xmx64m", "-Xint", "-agentpath:"+publicAgent(t))
		if j.Ask("thread") != "true" || j.threads("heaptap") != 0 {
			t.Errorf("%s: the agent took threads", limit)
		}
		j.finishQuietly()
		if !strings.Contains(j.Stderr(), name) {
			t.Errorf("%s: stderr does not name %s", limit, name)
		}
	}
}

func TestAtMostSixThreadsAtRest(t *testing.T) {
	j := start(t, jvmtest.Newest(t), jvmrun.G1, jvmtest.AgentPath(t, "offheap=on", "monitors=on"))
	for range 3 {
		j.snapshot(held)
	}
	testenv.Eventually(t, "six threads", func() bool { return j.threads("heaptap") <= 6 })
	j.finishQuietly()
}

func TestMlockallCostsAtMost32MiB(t *testing.T) {
	needRoot(t)
	jdk := jvmtest.Newest(t)
	lock := "mlockall " + strconv.Itoa(unix.MCL_CURRENT|unix.MCL_FUTURE)
	resident := func(late bool, options ...string) uint64 {
		cmd := exec.Command(jdk.Tool("java"), append(options, "-XX:+UseSerialGC", "-Xms64m", "-Xmx64m", "-Xint", "-XX:+StartAttachListener", "-cp", classes(t), "Target")...)
		jvm := jvmtest.StartCommand(t, cmd)
		j := target{jvm, t, strconv.Itoa(jvm.PID)}.filled()
		j.loadNatives(jdk)
		if j.Ask(lock) != "0" {
			testenv.Missing(t, "the right to lock memory")
		}
		if late {
			j.heaptap("attach")
		}
		if late || len(options) > 0 {
			j.snapshot(held)
			j.snapshot(held)
		} else {
			j.Ask("gc")
		}
		defer j.finishQuietly()
		return j.procStatus().VmRSS
	}
	plain := resident(false)
	for name, with := range map[string]uint64{"-agentpath": resident(false, jvmtest.AgentPath(t)), "attach": resident(true)} {
		added := (int64(with) - int64(plain)) >> 20
		if t.Logf("%s adds %d MiB", name, added); added > 32 {
			t.Fail()
		}
	}
}

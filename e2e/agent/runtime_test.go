package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// These tests are about what a Go runtime would do to its host, if it were started as usual.

func (s subject) signal(signal syscall.Signal) {
	s.t.Helper()
	if err := s.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}

// threads returns the status file of each thread of a name.
func (s subject) threads(name string) (statuses []string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", s.PID))
	for _, path := range paths {
		if status, _ := os.ReadFile(path); strings.HasPrefix(string(status), "Name:\t"+name+"\n") {
			statuses = append(statuses, string(status))
		}
	}
	return statuses
}

func lineOf(text, label string) string {
	return regexp.MustCompile("(?m)^" + label + ".*").FindString(text)
}

// bothWays runs a test with the agent loaded at the start, and attached later.
func bothWays(t *testing.T, options string, test func(t *testing.T, flags []string, attach func(subject))) {
	t.Helper()
	t.Run("start", func(t *testing.T) { test(t, []string{agentWith(t, options)}, func(subject) {}) })
	t.Run("late", func(t *testing.T) {
		test(t, nil, func(jvm subject) {
			if err := jvm.load(jvmtest.Agent(t), options+",file="+historyFile); err != nil {
				t.Fatal(err)
			}
		})
	})
}

func libjsig(t *testing.T, jdk *jvmrun.JDK) string {
	t.Helper()
	for _, pattern := range []string{"lib/libjsig.so", "jre/lib/*/libjsig.so"} {
		if found, _ := filepath.Glob(filepath.Join(jdk.Home, pattern)); len(found) > 0 {
			return found[0]
		}
	}
	testenv.Missing(t, "libjsig.so")
	return ""
}

func TestSignals(t *testing.T) {
	jvmtest.EachJDK(t, jdks, func(t *testing.T, jdk *jvmrun.JDK) {
		for name, preload := range map[string]string{"plain": "", "libjsig": libjsig(t, jdk)} {
			t.Run(name, func(t *testing.T) {
				bothWays(t, "interval=20ms,force=on", func(t *testing.T, flags []string, attach func(subject)) {
					cmd := java(t, jdk, append(flags, "-Xcheck:jni")...)
					cmd.Env = append(cmd.Env, "LD_PRELOAD="+preload)
					jvm := start(t, cmd)
					attach(jvm)
					if caught := jvm.Ask("storm"); caught != "2000 2000 20 20" {
						t.Errorf("the application caught %s", caught)
					}
					jvm.collect()
					jvm.Ask("hook")
					jvm.requireQuiet()
					jvm.signal(syscall.SIGQUIT)
					jvm.Expect("Full thread dump")
					jvm.signal(syscall.SIGTERM)
					jvm.Expect("hook ran")
					if status := jvm.Wait(); status != 128+int(syscall.SIGTERM) {
						t.Errorf("exit status %d", status)
					}
					requireMessages(t, jvm.Stderr())
					requireSnapshots(t, jvm.path(historyFile), 1)
				})
			})
		}
	})
}

// A handler that the JVM or a profiler installs later would run on a goroutine's stack.
func TestGoThreadsTakeNoAsynchronousSignal(t *testing.T) {
	bothWays(t, "", func(t *testing.T, flags []string, attach func(subject)) {
		jvm := start(t, java(t, jvmtest.Newest(t), flags...))
		attach(jvm)
		jvm.collect()
		threads := jvm.threads("heaptap-go")
		if len(threads) == 0 {
			t.Fatal("no Go thread")
		}
		for _, status := range threads {
			blocked, _ := strconv.ParseUint(strings.TrimPrefix(lineOf(status, "SigBlk"), "SigBlk:\t"), 16, 64)
			for _, signal := range []syscall.Signal{
				syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR2, syscall.SIGPIPE, syscall.SIGTERM, syscall.SIGCHLD,
				syscall.SIGURG, syscall.SIGVTALRM, syscall.SIGPROF, syscall.SIGWINCH, 34,
			} {
				if blocked&(1<<(signal-1)) == 0 {
					t.Errorf("a Go thread takes %v", signal)
				}
			}
		}
	})
}

func TestProcessSettingsStay(t *testing.T) {
	settings := func(t *testing.T, flags []string, attach func(subject)) string {
		cmd := java(t, jvmtest.Newest(t), append(flags, "-XX:-MaxFDLimit")...)
		jvm := start(t, under(t, cmd, "prlimit", "--nofile=256:"))
		attach(jvm)
		jvm.Ask("shell ulimit -n; exec grep -E '^Sig(Blk|Ign)' /proc/self/status")
		return jvm.Stdout() + lineOf(read(t, fmt.Sprintf("/proc/%d/status", jvm.PID)), "SigCgt")
	}
	want := settings(t, nil, func(subject) {})
	bothWays(t, "", func(t *testing.T, flags []string, attach func(subject)) {
		if got := settings(t, flags, attach); got != want {
			t.Errorf("with the agent:\n%s\nwithout:\n%s", got, want)
		}
	})
}

func TestGoIgnoresTheEnvironment(t *testing.T) {
	cmd := java(t, jvmtest.Newest(t), agentWith(t))
	cmd.Env = append(cmd.Env, "GOMEMLIMIT=512MB", "GODEBUG=fips140=bad,gctrace=1,inittrace=1", "GOGC=1", "GOMAXPROCS=64")
	jvm := start(t, cmd)
	jvm.Ask("gc")
	jvm.Finish()
	if jvm.Stderr() != "" {
		t.Error("stderr is not empty")
	}
	requireSnapshots(t, jvm.path(historyFile), 1)
}

func TestThreadLimit(t *testing.T) {
	needRoot(t) // to become a user whose only threads are these
	cmd := under(t, java(t, jvmtest.Newest(t), agentWith(t, "interval=10ms", "force=on"), "-XX:-UsePerfData"), "prlimit", "--nproc=60")
	user := fmt.Sprint("--reuid=", 100_000+os.Getpid())
	jvm := start(t, under(t, cmd, "setpriv", user, "--inh-caps=+dac_override", "--ambient-caps=+dac_override"))
	jvm.Ask("threads")
	jvm.Ask("gc")
	jvm.Finish()
	requireSnapshots(t, jvm.path(historyFile), 2)
	if texts := fmt.Sprint(jvmtest.History(t, jvm.path("app-oom.zip")).Texts()); !strings.Contains(texts, `"hog"`) {
		t.Errorf("the archive does not show the threads:\n%s", texts)
	}
}

func TestAddressSpaceLimit(t *testing.T) {
	run := func(limit string) subject {
		cmd := java(t, jvmtest.Newest(t), agentWith(t), "-XX:CompressedClassSpaceSize=32m", "-XX:ReservedCodeCacheSize=32m")
		cmd.Env = append(cmd.Env, "MALLOC_ARENA_MAX=2")
		jvm := start(t, under(t, cmd, "prlimit", "--as="+limit))
		jvm.Ask("gc")
		jvm.Finish()
		return jvm
	}
	requireMessages(t, run("1000000000").Stderr(), "ulimit -v")
	requireSnapshots(t, run("8000000000").path(historyFile), 1)
}

func TestBrokenStderr(t *testing.T) {
	// The pipe's reader has exited by the time that the JVM starts.
	const script = `mkfifo pipe; : <pipe & exec 2>pipe; wait; exec "$@"`
	jvm := start(t, under(t, java(t, jvmtest.Newest(t), agentWith(t, "top=1")), "sh", "-c", script, "sh"))
	jvm.collect()
	jvm.collect()
	jvm.Finish()
}

func TestCrashLogIsWritten(t *testing.T) {
	jvm := start(t, under(t, java(t, jvmtest.Newest(t), agentWith(t)), "prlimit", "--core=0"))
	jvm.request(control.Status, "")
	jvm.signal(syscall.SIGSEGV)
	jvm.Expect("# A fatal error has been detected by the Java Runtime Environment")
	if status := jvm.Wait(); status != 128+int(syscall.SIGABRT) || !strings.Contains(jvm.CrashLog(), "SIGSEGV") {
		t.Errorf("exit status %d", status)
	}
}

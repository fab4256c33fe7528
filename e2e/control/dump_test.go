package control

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// holdersOfDump runs `holders --dump`, checks its finding and that it leaves no folder, and returns its notices.
func (j target) holdersOfDump(arguments ...string) string {
	j.t.Helper()
	result := j.heaptap("holders", append(arguments, "--dump", "--format", "json", "--class", heldClass)...)
	first := decode[struct {
		Holder  string
		Objects int
	}](j.t, result.Stdout)[0]
	if first.Holder != "Target.held" || first.Objects != held {
		j.t.Errorf("the first holder is %+v", first)
	}
	notice := dumpNotice.FindStringSubmatch(result.Stderr)
	if notice == nil {
		j.t.Fatalf("it did not state the pause and size: %s", result.Stderr)
	}
	if _, err := os.Stat(notice[1]); !os.IsNotExist(err) {
		j.t.Errorf("%s is left: %v", notice[1], err)
	}
	return result.Stderr
}

var dumpNotice = regexp.MustCompile(`pause it for up to \d.* take up to \d.* in (\S+) until`)

func dumpFolders(t *testing.T, place string) []string {
	t.Helper()
	folders, err := filepath.Glob(filepath.Join(place, ".heaptap-dump-*"))
	check(t, err)
	return folders
}

func TestDumpOnEveryJDK(t *testing.T) {
	jvmtest.EachJDK(t, jvmtest.Versions, func(t *testing.T, jdk *jvmrun.JDK) {
		t.Parallel()
		j := start(t, jdk, jvmrun.G1)
		j.holdersOfDump()
		if strings.Contains(read(t, j.proc("maps")), "libheaptap") {
			t.Error("the agent was loaded")
		}
		j.finishQuietly()
	})
}

func TestDumpIsOfferedOnMusl(t *testing.T) {
	t.Setenv("LD_PRELOAD", emptyLibrary(t, "gcc", "libc.musl-x86_64.so.1")) // which is how heaptap knows one
	j := start(t, jvmtest.Newest(t), jvmrun.Serial)
	j.refuses("--dump", "holders")
	j.holdersOfDump()
}

func TestDumpOfAnotherUserAndMountNamespace(t *testing.T) {
	t.Parallel()
	const ownMounts = `mount --rbind . /mnt && cd /mnt && mount --bind "$0" /var/tmp && mount -t tmpfs tmp /tmp && exec "$@"`
	j := startUnder(t, jvmtest.Newest(t), slices.Concat([]string{"sh", "-c", ownMounts, publicDir(t)}, asNobody))
	if notices := j.holdersOfDump(); !strings.Contains(notices, j.proc("root/var/tmp")) {
		t.Errorf("the dump went elsewhere: %s", notices)
	}
	j.refuses("tmpfs", "holders", "--dump", "--dump-dir", "/tmp")
	j.refuses("permission denied", "holders", "--dump", "--dump-dir", "/usr")
	j.finishQuietly()
}

func TestDumpIsRefusedWhereAllIsTmpfs(t *testing.T) {
	t.Parallel()
	j := contain(t, jvmtest.Newest(t), "rw", asNobody)
	j.refuses("--dump-dir", "holders", "--dump")
	if i := slices.IndexFunc(j.files(), func(name string) bool { return strings.Contains(name, "heaptap") }); i >= 0 {
		t.Errorf("%s is left", j.files()[i])
	}
}

// stalledDump starts `holders --dump`, and returns when it has made its folder and the JVM has been stopped.
func (j target) stalledDump(place string) (cmd *exec.Cmd, folder string) {
	t := j.t
	// A full pipe holds the command at its notice, before it asks for the dump.
	notices, stderr, err := os.Pipe()
	check(t, err)
	size, err := unix.FcntlInt(stderr.Fd(), unix.F_SETPIPE_SZ, 1)
	check(t, err)
	_, err = stderr.Write(make([]byte, size))
	check(t, err)
	cmd = exec.CommandContext(t.Context(), jvmtest.CLI(t), "holders", j.pid, "--dump", "--dump-dir", place)
	cmd.Stderr = stderr
	check(t, errors.Join(cmd.Start(), stderr.Close()))
	testenv.Eventually(t, "the folder", func() bool { return len(dumpFolders(t, place)) > 0 })
	check(t, j.Signal(syscall.SIGSTOP))
	go func() {
		_, _ = io.Copy(io.Discard, notices)
		_ = notices.Close()
	}()
	return cmd, dumpFolders(t, place)[0]
}

func TestDumpIsDeletedOnASignal(t *testing.T) {
	t.Parallel()
	j, place := startAsNobody(t, jvmtest.Newest(t)), publicDir(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		cmd, folder := j.stalledDump(place)
		info, err := os.Stat(folder)
		if check(t, err); info.Mode().Perm() != 0o700 || info.Sys().(*syscall.Stat_t).Uid != 65534 {
			t.Errorf("the folder is %v, of %+v", info.Mode(), info.Sys())
		}
		check(t, os.WriteFile(filepath.Join(folder, "heap.hprof.p0"), nil, 0o600))
		check(t, cmd.Process.Signal(signal))
		if err := cmd.Wait(); err == nil || len(dumpFolders(t, place)) > 0 {
			t.Errorf("after %v: %v, and %q is left", signal, err, dumpFolders(t, place))
		}
		check(t, j.Signal(syscall.SIGCONT))
	}
	j.finishQuietly()
}

func TestDumpOfAKilledRunIsSweptAndOneInUseIsNot(t *testing.T) {
	t.Parallel()
	stopped, other, place := start(t, jvmtest.Newest(t), jvmrun.Serial), start(t, jvmtest.Newest(t), jvmrun.Serial), t.TempDir()
	cmd, folder := stopped.stalledDump(place)
	check(t, os.WriteFile(filepath.Join(folder, "heap.hprof.p0"), nil, 0o600))
	if other.holdersOfDump("--dump-dir", place); !slices.Equal(dumpFolders(t, place), []string{folder}) {
		t.Fatalf("the folder in use is gone")
	}
	check(t, cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
	check(t, stopped.Signal(syscall.SIGCONT))
	if notices := stopped.holdersOfDump("--dump-dir", place); !strings.Contains(notices, folder) || len(dumpFolders(t, place)) > 0 {
		t.Errorf("%q is left after: %s", dumpFolders(t, place), notices)
	}
	stopped.finishQuietly()
}

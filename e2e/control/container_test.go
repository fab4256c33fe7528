package control

import (
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

var (
	asNobody = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=keep"}
	// Root outside is nobody in there, and may not even own a file in its /tmp.
	inUserNamespace = []string{
		"setpriv", "--reuid=100000", "--regid=100000", "--clear-groups", "--pdeathsig=keep",
		"unshare", "--user", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs tmp /tmp && exec "$@"`, "-",
	}
)

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root's privilege")
	}
	testenv.Tool(t, "setpriv")
}

// contain starts a target as pid 1 of a container whose only writable folders are /tmp and /data.
func contain(t *testing.T, jdk *jvmrun.JDK, scratchOptions string, wrapper []string) target {
	t.Helper()
	needRoot(t)
	jvm := jvmtest.StartCommand(t, exec.Command(testenv.Tool(t, "unshare"), slices.Concat(
		[]string{"--mount", "--pid", "--kill-child", testenv.Path("testdata/attach/container.sh"), t.TempDir(), jdk.Home, classes(t), scratchOptions},
		wrapper, []string{"/jdk/bin/java", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", "/app", "Target"})...))
	j := target{JVM: jvm, t: t}.filled()
	children, err := filepath.Glob(filepath.Join("/proc", strconv.Itoa(jvm.PID), "task/*/children"))
	check(t, err)
	j.pid = strings.TrimSpace(read(t, children[0]))
	return j
}

// files lists what the container's writable folders hold.
func (j target) files() []string {
	j.t.Helper()
	var names []string
	for _, dir := range []string{"data", "dev", "tmp"} {
		check(j.t, fs.WalkDir(os.DirFS(j.proc("root")), dir, func(name string, _ fs.DirEntry, err error) error {
			names = append(names, name)
			return err
		}))
	}
	return names
}

func TestContainers(t *testing.T) {
	containers := []struct {
		name, scratch string
		wrapper       []string
	}{
		{"root", "exec", nil},
		{"other user", "exec", asNobody},
		{"user namespace", "exec", inUserNamespace},
		{"noexec", "noexec", asNobody},
	}
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		for _, container := range containers {
			t.Run(container.name, func(t *testing.T) {
				j := contain(t, jdk, container.scratch, container.wrapper)
				want := append(j.files(), "data/app-1.htap", "tmp/.java_pid1") // HotSpot removes its socket at exit
				j.heaptap("attach", "file=/var/data/app-%p.htap")              // through an absolute symlink
				j.snapshot(held)
				wantHeld(t, jvmtest.Heaptap(t, "histo", j.status().FileFromHere, "--format", "json"), held)
				j.heaptap("set", "refs=off")
				j.heaptap("detach")
				j.snapshot(held)
				if slices.Sort(want); !slices.Equal(j.files(), want) {
					t.Errorf("files: %q, want %q", j.files(), want)
				}
				j.finishQuietly()
			})
		}
	})
}

func TestGivingUpLeavesNothingBehind(t *testing.T) {
	j := contain(t, jvmtest.Newest(t), "exec", asNobody)
	pid, err := strconv.Atoi(j.pid)
	check(t, err)
	stop := func() {
		check(t, unix.Kill(pid, unix.SIGSTOP))
		testenv.Eventually(t, "the stop", func() bool { return strings.Contains(read(t, j.proc("status")), "(stopped)") })
	}
	stop()
	j.refuses("is stopped", "attach")
	check(t, unix.Kill(pid, unix.SIGCONT))
	_, err = open(t, pid).Jcmd(t.Context(), "VM.version") // from now on it has a socket
	check(t, err)

	want := j.files()
	stop()
	j.refuses("--timeout", "attach", "--timeout=200ms")
	client := jvmtest.StartCommand(t, exec.Command(jvmtest.CLI(t), "attach", j.pid))
	testenv.Eventually(t, "the library's copy", func() bool { return len(j.files()) > len(want) })
	check(t, client.Signal(os.Interrupt))
	if status := client.Wait(); status != 1 {
		t.Errorf("status %d after an interrupt", status)
	}
	check(t, unix.Kill(pid, unix.SIGCONT))
	if !slices.Equal(j.files(), want) {
		t.Errorf("files: %q, want %q", j.files(), want)
	}
	j.heaptap("attach")
	j.finishQuietly()
}

// publicDir is a folder that every user may read and write.
func publicDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.Chmod(filepath.Dir(dir), 0o755))
	check(t, os.Chmod(dir, 0o777))
	return dir
}

// prepareForUser begins a script that becomes another user's JVM. A killed JVM of root's with the
// same pid may have left its socket, which that user could not replace.
const prepareForUser = `set -e; rm -f /tmp/.java_pid$$; mkdir jdk; mount --bind "$0" jdk; `

// startAsNobody runs a target among the caller's files, with a JDK and classes that it may read.
func startAsNobody(t *testing.T, jdk *jvmrun.JDK) target {
	t.Helper()
	return startUnder(t, jdk, asNobody)
}

// startUnder is startAsNobody for any wrapper program that changes the user.
func startUnder(t *testing.T, jdk *jvmrun.JDK, wrapper []string, options ...string) target {
	t.Helper()
	needRoot(t)
	dir := publicDir(t)
	check(t, os.CopyFS(dir, os.DirFS(classes(t))))
	cmd := exec.Command(testenv.Tool(t, "unshare"), slices.Concat(
		[]string{"--mount", "sh", "-c", prepareForUser + `exec "$@"`, jdk.Home},
		wrapper, []string{"jdk/bin/java", "-XX:+UseSerialGC", "-XX:-UsePerfData"}, options, []string{"Target"})...)
	cmd.Dir = dir
	jvm := jvmtest.StartCommand(t, cmd)
	return target{jvm, t, strconv.Itoa(jvm.PID)}.filled()
}

func TestOtherUserWithAPrivateLibrary(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		j := startAsNobody(t, jdk)
		j.heaptap("attach", "--library", copyOfAgent(t, "libheaptap.so"))
		j.snapshot(held)
		j.finishQuietly()
	})
}

func TestCallersWithFewerPrivileges(t *testing.T) {
	j := startAsNobody(t, jvmtest.Newest(t))
	dir := publicDir(t)
	run(t, "cp", jvmtest.CLI(t), jvmtest.Agent(t), dir)
	snapshotAs := func(wrapper ...string) (string, error) {
		out, err := exec.Command(wrapper[0], append(wrapper[1:], filepath.Join(dir, "heaptap"), "snapshot", j.pid)...).CombinedOutput()
		return string(out), err
	}
	if out, err := snapshotAs("setpriv", "--reuid=100001", "--regid=100001", "--clear-groups"); err == nil || !strings.Contains(out, "as that user or as root") {
		t.Errorf("a stranger: %v\n%s", err, out)
	}
	if out, err := snapshotAs(asNobody...); err != nil || !strings.Contains(out, heldClass) {
		t.Errorf("the same user: %v\n%s", err, out)
	}
	if out, err := snapshotAs("setpriv", "--bounding-set=-all,+setuid,+setgid,+kill"); err != nil || !strings.Contains(out, heldClass) {
		t.Errorf("root of a container, without CAP_SYS_PTRACE: %v\n%s", err, out)
	}
	j.finishQuietly()
}

// The kernel hides such a process's mappings and root from its own user.
func TestAmbientCapability(t *testing.T) {
	withCapability := slices.Concat(asNobody, []string{"--inh-caps=+net_bind_service", "--ambient-caps=+net_bind_service"})
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		needRoot(t)
		dir := publicDir(t)
		run(t, "cp", jvmtest.CLI(t), jvmtest.Agent(t), dir)
		// In one mount namespace: the JVM, a process that is none, and the command.
		const script = prepareForUser + `"$@" sleep 600 & echo $! >sleeper; exec "$@" jdk/bin/java -XX:+UseSerialGC Target`
		check(t, os.CopyFS(dir, os.DirFS(classes(t))))
		cmd := exec.Command("unshare", slices.Concat([]string{"--mount", "sh", "-c", script, jdk.Home}, withCapability)...)
		cmd.Dir = dir
		jvm := jvmtest.StartCommand(t, cmd)
		j := target{jvm, t, strconv.Itoa(jvm.PID)}.filled()
		sleeper := strings.TrimSpace(read(t, filepath.Join(dir, "sleeper")))
		snapshot := func(pid string) (string, error) {
			arguments := slices.Concat([]string{"--mount", "--target", j.pid}, asNobody, []string{filepath.Join(dir, "heaptap"), "snapshot", pid})
			out, err := exec.Command(testenv.Tool(t, "nsenter"), arguments...).CombinedOutput()
			return string(out), err
		}
		if out, err := snapshot(sleeper); err == nil || !strings.Contains(out, "not a HotSpot JVM") {
			t.Errorf("a process that is no JVM: %v\n%s", err, out)
		}
		run(t, "kill", sleeper)
		if out, err := snapshot(j.pid); err != nil || !regexp.MustCompile(`50,000 .* Target\$Held`).MatchString(out) {
			t.Errorf("the JVM: %v\n%s", err, out)
		}
		j.finishQuietly()
	})
}

func TestPathsStayInTheJVMsRootAndRights(t *testing.T) {
	j := contain(t, jvmtest.Newest(t), "exec", asNobody)
	pid, err := strconv.Atoi(j.pid)
	check(t, err)
	jvm := open(t, pid)
	outside := filepath.Join(publicDir(t), "outside")
	check(t, os.WriteFile(outside, nil, 0o644))
	data := j.proc("root/data")
	check(t, os.WriteFile(data+"/public", nil, 0o644))
	check(t, os.WriteFile(data+"/roots", nil, 0o640))
	check(t, os.Symlink(outside, data+"/absolute"))
	check(t, os.Symlink("../../../../../.."+outside, data+"/relative"))
	check(t, unix.Mkfifo(data+"/fifo", 0o666))

	file, err := jvm.OpenFile("/var/data/public")
	check(t, err)
	check(t, file.Close())
	for _, name := range []string{"/data/roots", "/data/absolute", "/data/relative", "/../../.." + outside, "/data/fifo", "/dev/null", "/proc/1/root/data/public"} {
		if file, err := jvm.OpenFile(name); err == nil {
			t.Errorf("opened %s", name)
			check(t, file.Close())
		}
	}
	if _, err := os.ReadFile(data + "/roots"); err != nil {
		t.Errorf("the caller did not get its own rights back: %v", err)
	}
}

func TestPlantedAttachFiles(t *testing.T) {
	j := contain(t, jvmtest.Newest(t), "exec", asNobody)
	socket, trigger := j.proc("root/tmp/.java_pid1"), j.proc("root/tmp/.attach_pid1")

	bait := filepath.Join(publicDir(t), "bait")
	check(t, os.Symlink(bait, trigger))
	j.refuses(".attach_pid1", "attach")
	if _, err := os.Stat(bait); err == nil {
		t.Error("a file was created through the symlink")
	}
	check(t, os.Remove(trigger))

	other, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	check(t, err)
	check(t, os.Chown(socket, 65534, 65534))
	j.refuses("belongs to another process", "attach")

	// What a killed JVM leaves in a volume, for the next one with its pid.
	other.SetUnlinkOnClose(false)
	check(t, other.Close())
	j.heaptap("attach")
	j.finishQuietly()
}

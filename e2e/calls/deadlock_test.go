package calls

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// lockerDeadlocks is how many Locker.java makes.
const lockerDeadlocks = 3

func await(t *testing.T, read func() string, text string, count int) {
	t.Helper()
	testenv.Eventually(t, text, func() bool { return strings.Count(read(), text) >= count })
}

func TestDeadlocksAreNamedOnceWithoutAPause(t *testing.T) {
	const monitor, lock = `Locker\$Account@\w+`, `java.util.concurrent.locks.ReentrantLock\$NonfairSync@\w+`
	jvmtest.EachJDK(t, []int{8, 11, 17, 21, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		t.Parallel()
		flags := []string{"-Xcheck:jni", jvmtest.AgentPath(t, "alert_deadlock=on")}
		if jdk.Major >= 17 {
			flags = append(flags, "-Xlog:safepoint:file=safepoints.log")
		}
		jvm := start(t, jdk, "Locker", flags...)
		jvm.Ask("lock")
		began := time.Now()
		await(t, jvm.Stderr, "alert: deadlock", lockerDeadlocks)
		t.Logf("the alerts took %v", time.Since(began))
		time.Sleep(2500 * time.Millisecond) // two more checks
		safepoints, _ := os.ReadFile(filepath.Join(jvm.Dir, "safepoints.log"))
		finish(t, jvm)

		if count := strings.Count(jvm.Stderr(), "heaptap: "); count != lockerDeadlocks {
			t.Errorf("%d lines", count)
		}
		for name, locks := range map[string][2]string{"monitor": {monitor, monitor}, "lock": {lock, lock}, "mixed $(exit) %s": {lock, monitor}} {
			one, two := regexp.QuoteMeta(`"`+name+`-1"`), regexp.QuoteMeta(`"`+name+`-2"`)
			want := one + " waits for " + locks[0] + ", held by " + two + "; " + two + " waits for " + locks[1] + ", held by " + one + "\n"
			if !regexp.MustCompile(want).MatchString(jvm.Stderr()) {
				t.Errorf("no alert matches %s", want)
			}
		}
		for _, operation := range regexp.MustCompile(`Safepoint "(\w+)"`).FindAllStringSubmatch(string(safepoints), -1) {
			if name := operation[1]; name != "Cleanup" && name != "ICBufferFull" {
				t.Errorf("the application was stopped for %s", name)
			}
		}
	})
}

// TestSNMPRecipe runs the manual's own line, aimed at an snmptrapd that it starts.
func TestSNMPRecipe(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "snmptrap")
	manual, err := os.ReadFile(testenv.Path("docs/jvm-died.md"))
	if err != nil {
		t.Fatal(err)
	}
	const manualsTarget = "127.0.0.1:162"
	recipe := regexp.MustCompile(`alert_command=snmptrap .*`).FindString(string(manual))
	if !strings.Contains(recipe, manualsTarget) {
		t.Fatalf("the manual has no recipe for %s", manualsTarget)
	}
	free, err := net.ListenPacket("udp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.LocalAddr().String()
	if err := free.Close(); err != nil {
		t.Fatal(err)
	}

	dir := t.TempDir()
	conf := filepath.Join(dir, "heaptap.conf")
	if err := os.WriteFile(conf, []byte("alert_deadlock=on\n"+strings.Replace(recipe, manualsTarget, address, 1)+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	environment := append(jvmrun.Environ(), "SNMP_PERSISTENT_DIR="+dir, "SNMPCONFPATH="+dir)
	command := exec.Command(testenv.Tool(t, "snmptrapd"), "-f", "-C", "-X", "-n", "-Le", "-On", "-m", "", "--authCommunity=log public", "udp:"+address)
	command.Env = environment
	receiver := jvmtest.StartCommand(t, command)
	await(t, receiver.Stderr, "NET-SNMP version", 1)

	command = exec.Command(jvmtest.Newest(t).Tool("java"), jvmtest.AgentPath(t, "conf="+conf), "-cp", jvmtest.Compile(t, "testdata/calls"), "Locker")
	command.Env = environment
	jvm := jvmtest.StartCommand(t, command)
	jvm.Send("lock")
	await(t, receiver.Stderr, `.1.3.6.1.4.1.8072.9999.9999.1 = STRING: "deadlock"`, lockerDeadlocks)
	await(t, receiver.Stderr, `mixed $(exit) %s-1\" waits for java.util.concurrent`, 1)
	finish(t, jvm)
}

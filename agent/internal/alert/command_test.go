package alert

import (
	"runtime"
	"runtime/pprof"
	"testing"
	"time"
)

func TestCommandsThatHangTakeNoThreads(t *testing.T) {
	const commands = 40
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // as in the JVM
	threads := pprof.Lookup("threadcreate")
	before := threads.Count()
	// Each ends with this process.
	for range commands {
		if err := startCommand("exec tail --pid=$PPID -f /dev/null >/dev/null 2>&1", nil); err != nil {
			t.Fatal(err)
		}
	}
	time.Sleep(200 * time.Millisecond) // Go replaces a blocked thread after a moment
	if more := threads.Count() - before; more > commands/4 {
		t.Errorf("%d more threads", more)
	}
}

package attach

import (
	"os"
	"strings"
	"testing"
)

func TestHeapUsedOfEachCollector(t *testing.T) {
	const metaspace = "\n Metaspace       used 900K, committed 1024K, reserved 1114112K\n  class space    used 70K, committed 128K"
	for info, want := range map[string]uint64{
		"PSYoungGen total 305664K, used 20K [0x0)\n eden space 262144K, 8% used [0x0)\nParOldGen total 699392K, used 1000K [0x0)": 1020 << 10,
		"garbage-first heap   total reserved 262144K, committed 262144K, used 3000K [0x0)\n region size 1024K, 2 young (2048K)":   3000 << 10,
		"ZHeap           used 12M, capacity 256M, max capacity 256M":                                                              12 << 20,
		"Shenandoah Heap\n 16G max, 16G soft max, 14G committed, 11G used\n 2048 x 8M regions":                                    11 << 30,
		"Unknown diagnostic command": 0,
	} {
		if got := parseHeapUsed(info + metaspace); got != want {
			t.Errorf("got %d, want %d of %s", got, want, info)
		}
	}
}

func TestADumpNeedsRoom(t *testing.T) {
	dir, err := os.Open(".")
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	if err := checkDumpPlace(dir, 1<<60); err == nil || !strings.Contains(err.Error(), "free") {
		t.Errorf("got %v", err)
	}
}

package e2e

import (
	"testing"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

func TestArm64IsExactUnderEmulation(t *testing.T) {
	testenv.Tool(t, "qemu-aarch64-static")
	jdk, err := jvmrun.Open(cached(t, "arm64/emulated", "scripts/arm64-jdk.sh"))
	if err != nil {
		t.Fatal(err)
	}
	// Compiling costs more than it saves in so short a run.
	setup := matrix.Setup{Library: releaseAgent(t, "arm64"), JVMOptions: []string{"-XX:TieredStopAtLevel=1"}}
	for _, c := range []matrix.Case{
		{JDK: jdk, Collector: jvmrun.Serial, Kind: snapshot.Full},
		{JDK: jdk, Collector: jvmrun.Parallel, Kind: snapshot.Full},
		{JDK: jdk, Collector: jvmrun.G1, Kind: snapshot.Full},
		{JDK: jdk, Collector: jvmrun.G1, Kind: snapshot.Concurrent},
	} {
		t.Run(c.Name(), func(t *testing.T) { requireExact(t, c, setup) })
	}
	t.Run("attached, with 64 KB pages", func(t *testing.T) {
		t.Setenv("QEMU_PAGESIZE", "65536")
		setup.Late, setup.AgentOptions = true, "refs=exact"
		requireExact(t, matrix.Case{JDK: jdk, Collector: jvmrun.Parallel, Kind: snapshot.Full}, setup)
	})
}

package hook_test

import (
	"fmt"
	"log"

	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/jvm/recording"
	"github.com/heaptap/heaptap/vmvars"
)

// List what would be patched in a JVM. examples/largestarrays has a whole visitor.
func ExampleNewPlan() {
	// A recording stands in for a symbols.Table and the process's /proc/PID/mem.
	jvms, err := recording.Read("../testdata/recordings/jdk25.rec")
	if err != nil {
		log.Fatal(err)
	}
	vm, err := vmvars.Load(jvms[0], jvms[0])
	if err != nil {
		log.Fatal(err)
	}
	plan, err := hook.NewPlan(vm)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Collector, "on JDK", plan.Version.Feature)
	fmt.Println(plan.Slots[0].Name)
	// Output:
	// Serial on JDK 25
	// OopOopIterateDispatch<MarkAndPushClosure>::_table [InstanceKlass]
}

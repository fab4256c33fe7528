package vmvars_test

import (
	"fmt"
	"log"

	"github.com/heaptap/heaptap/internal/jvm/recording"
	"github.com/heaptap/heaptap/vmvars"
)

func ExampleQuery() {
	// A recording stands in for a symbols.Table and the process's /proc/PID/mem.
	jvms, err := recording.Read("../testdata/recordings/jdk8.rec")
	if err != nil {
		log.Fatal(err)
	}
	vm, err := vmvars.Load(jvms[0], jvms[0])
	if err != nil {
		log.Fatal(err)
	}
	q := vm.Query()
	marked := q.Constant("markWord::marked_value", "markOopDesc::marked_value")
	alignment := q.Int(q.Flag("ObjectAlignmentInBytes"))
	fmt.Println(marked, alignment, q.Err())

	q.Field("Klass::_no_such_field")
	q.Size("NoSuchType")
	fmt.Println(q.Err())
	// Output:
	// 3 8 <nil>
	// libjvm lacks field Klass::_no_such_field, type NoSuchType
}

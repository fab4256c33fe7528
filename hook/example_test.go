package hook_test

import (
	"fmt"
	"log"

	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/vmvars"
)

// vm comes from package vmvars' example.
var vm *vmvars.VM

// Print what would be patched in a JVM. examples/largestarrays has a whole visitor.
func ExampleNewPlan() {
	plan, err := hook.NewPlan(vm)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)
}

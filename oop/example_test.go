package oop_test

import (
	"fmt"

	"github.com/heaptap/heaptap/oop"
)

// instance is an object that a visitor was given.
var instance oop.Object

// Count the null fields of an instance.
func ExampleKlass_Spans() {
	nulls, spans := 0, instance.Klass().Spans()
	for i := range spans.Count {
		span := spans.At(i)
		for j := range span.Count {
			if instance.Reference(span.At(j)) == 0 {
				nulls++
			}
		}
	}
	fmt.Println(nulls)
}

func ExampleShape() {
	const objectArray, plainObject = oop.Shape(-1<<31 | 16<<16 | 2), oop.Shape(16)
	fmt.Println(objectArray.IsArray(), objectArray.IsObjectArray(), plainObject.IsArray())
	// Output: true true false
}

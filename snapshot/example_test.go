package snapshot_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/heaptap/heaptap/snapshot"
)

func ExampleOpen() {
	history, err := snapshot.Open("testdata/version1.htap")
	if err != nil {
		log.Fatal(err)
	}
	defer history.Close()
	for entry, s := range history.Snapshots(snapshot.Classes) {
		for _, row := range s.Classes {
			if row.Class.Name == "com.shop.Cart" {
				fmt.Println(entry.Index, entry.Kind, row.Objects)
			}
		}
	}
	// Output:
	// 1 full 1000
	// 2 concurrent 2000
	// 3 walk 3000
}

func ExampleEncoder() {
	var file bytes.Buffer
	cart := &snapshot.Class{Name: "com.shop.Cart"}
	err := snapshot.NewEncoder(&file, snapshot.Header{PID: 42}).WriteSnapshot(&snapshot.Snapshot{
		Classes: []snapshot.ClassCount{{Class: cart, Objects: 10, Bytes: 320}},
	})
	if err != nil {
		log.Fatal(err)
	}
	history, err := snapshot.Read("example", file.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	entry := history.Entries()[0]
	fmt.Println(entry.Header.PID, entry.Bytes)
	// Output: 42 320
}

func ExampleSourceName() {
	name := snapshot.SourceName("[Lcom/shop/Main$$Lambda$7+0x00007f41b8000a08;")
	fmt.Println(name)
	fmt.Println(snapshot.StableName(name))
	// Output:
	// com.shop.Main$$Lambda$7/0x00007f41b8000a08[]
	// com.shop.Main$$Lambda[]
}

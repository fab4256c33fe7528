package snapshot_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"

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

// Holdings tie a growing class to the field whose collection holds it.
func ExampleEntry_Load() {
	history, err := snapshot.Open("testdata/version1.htap")
	if err != nil {
		log.Fatal(err)
	}
	defer history.Close()
	entries := history.Entries()
	newest, err := entries[len(entries)-1].Load(snapshot.Holdings)
	if err != nil {
		log.Panic(err)
	}
	for _, h := range newest.Holdings {
		fmt.Printf("%s.%s holds %d %s in a %s\n", h.Field.Owner, h.Field.Name, h.Count, h.Content.Name, h.Container.Name)
	}
	// Output: com.shop.CartCache.byUser holds 3000 com.shop.Cart in a java.util.HashMap
}

// A History follows a file that a Writer, usually in another process, appends to.
func ExampleHistory_Refresh() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	folder, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "app.htap")

	writer := snapshot.NewWriter(path, snapshot.Header{PID: 42}, 256<<20)
	check(writer.WriteSnapshot(&snapshot.Snapshot{Collection: snapshot.Collection{Cause: "first"}}))
	history, err := snapshot.Open(path)
	check(err)
	defer history.Close()

	check(writer.WriteSnapshot(&snapshot.Snapshot{Collection: snapshot.Collection{Cause: "second"}}))
	added, err := history.Refresh()
	check(err)
	fmt.Println(len(added), "new:", added[0].Cause, "writing:", history.Writing())
	check(writer.Close())
	fmt.Println("writing:", history.Writing())
	// Output:
	// 1 new: second writing: true
	// writing: false
}

// A file that is cut short still gives every whole record.
func ExampleHistory_Damage() {
	data, err := os.ReadFile("testdata/version1.htap")
	if err != nil {
		log.Fatal(err)
	}
	history, err := snapshot.Read("cut.htap", data[:len(data)-300])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(history.Entries()), "of 3 snapshots")
	for _, damage := range history.Damage() {
		fmt.Println(damage.Reason)
	}
	// Output:
	// 2 of 3 snapshots
	// the file is cut short or its end is damaged
}

func ExampleSourceName() {
	name := snapshot.SourceName("[Lcom/shop/Main$$Lambda$7+0x00007f41b8000a08;")
	fmt.Println(name)
	fmt.Println(snapshot.StableName(name))
	// Output:
	// com.shop.Main$$Lambda$7/0x00007f41b8000a08[]
	// com.shop.Main$$Lambda[]
}

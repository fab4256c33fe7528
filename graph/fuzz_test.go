package graph

import (
	"bytes"
	"io"
	"maps"
	"os"
	"testing"
)

// loadAndWalk requires that whatever loads can be walked.
func loadAndWalk(t *testing.T, data []byte) {
	f, err := NewFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return
	}
	g, err := f.Load()
	if err != nil {
		return
	}
	for o := range g.Objects() {
		for field, target := range maps.Collect(g.References(o)) {
			_, _, _ = g.FieldName(field), g.Size(target), g.Classes[g.Described(target)]
		}
	}
	for _, r := range g.Roots {
		_ = g.Record(r.Object)
	}
}

func FuzzFile(f *testing.F) {
	golden, err := os.ReadFile("testdata/format1.hgraph")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(golden)
	f.Fuzz(loadAndWalk)
}

// FuzzStreams gets past the checksums, which stop nearly all of FuzzFile's inputs.
func FuzzStreams(f *testing.F) {
	const catalog = `{"Alignment":8,"Classes":[{},{"Name":"java.lang.Class","ElementSize":8,"HasTail":true,"Mirror":{"Address":1},"Statics":[1]},` +
		`{"Name":"java.lang.ref.Reference","Super":1,"Size":16,"Slots":[1,2]}],"Fields":[{},{"Class":2,"Name":"referent"},{"Class":2,"Name":"discovered"}],` +
		`"Threads":[{"Address":2,"Frames":[{}]}],"Roots":[{"Address":2,"Kind":"local","Thread":1,"Frame":1}]}`
	f.Add([]byte{4, 4}, []byte{1, 14, 4, 1, 2, 3, 0}, []byte(catalog))
	encoder := NewWriter(io.Discard).encoder // making one takes longer than all the rest
	f.Fuzz(func(t *testing.T, addresses, records, catalog []byte) {
		file := bytes.NewBufferString(Magic + "\x01\x00\x00\x00")
		w := &Writer{out: file, encoder: encoder}
		_ = w.Append(0, AddressStream, addresses)
		_ = w.Append(0, RecordStream, records)
		w.writeChunk(chunkHead{Stream: catalogStream}, catalog)
		w.writeChunk(chunkHead{Stream: headerStream, Values: w.chunks}, []byte("{}"))
		loadAndWalk(t, file.Bytes())
	})
}

package snapshot_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func eachShape(b *testing.B, run func(b *testing.B, file *bytes.Buffer, encoder *snapshot.Encoder, s *snapshot.Snapshot)) {
	for _, shape := range []snapshottest.Shape{{Classes: 5000}, {Classes: 20_000}, {Classes: 20_000, References: 30_000}, {Classes: 100_000, References: 150_000}} {
		b.Run(fmt.Sprintf("classes=%d/references=%d", shape.Classes, shape.References), func(b *testing.B) {
			var file bytes.Buffer
			encoder, s := snapshot.NewEncoder(&file, snapshot.Header{}), snapshottest.NewGenerator(shape).Next()
			must(b, encoder.WriteSnapshot(s))
			b.ReportAllocs()
			run(b, &file, encoder, s)
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	eachShape(b, func(b *testing.B, file *bytes.Buffer, encoder *snapshot.Encoder, s *snapshot.Snapshot) {
		first := file.Len()
		for b.Loop() {
			file.Reset()
			must(b, encoder.WriteSnapshot(s))
		}
		b.ReportMetric(float64(first), "B/first")
		b.ReportMetric(float64(file.Len()), "B/snapshot")
	})
}

func BenchmarkLoad(b *testing.B) {
	eachShape(b, func(b *testing.B, file *bytes.Buffer, _ *snapshot.Encoder, s *snapshot.Snapshot) {
		h, err := snapshot.Read("benchmark", file.Bytes())
		must(b, err)
		e := h.Entries()[0]
		must(b, e.LoadInto(s, snapshot.AllParts))
		for b.Loop() {
			must(b, e.LoadInto(s, snapshot.AllParts))
		}
	})
}

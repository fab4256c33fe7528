package snapshot_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/snapshot"
	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// readAll decodes everything that data has. Whatever it is, no row may lack its class or field.
func readAll(t *testing.T, data []byte) []snapshot.Damage {
	h, err := snapshot.Read("fuzz", data)
	if err != nil {
		return nil
	}
	h.Verify()
	h.Windows()
	for _, run := range h.Runs() {
		run.Readings()
	}
	h.Collections(snapshot.Cursor{}, func(*snapshot.Header, snapshot.Collection) {})
	for _, s := range h.Snapshots(snapshot.AllParts) {
		var classes []*snapshot.Class
		for _, r := range s.Classes {
			classes = append(classes, r.Class)
		}
		for _, r := range s.References {
			classes = append(classes, r.From, r.To)
			_ = *r.Field
		}
		for _, r := range s.Holdings {
			classes = append(classes, r.From, r.Container, r.Content)
			_ = *r.Field
		}
		for _, c := range classes {
			if h.StableNames()[c.Index] != c.Stable {
				t.Fatalf("class %+v has the wrong index", c)
			}
		}
	}
	return h.Damage()
}

func FuzzFile(f *testing.F) {
	golden, err := os.ReadFile("testdata/version1.htap")
	must(f, err)
	f.Add(golden)
	f.Fuzz(func(t *testing.T, data []byte) { readAll(t, data) })
}

var emptyHead = make([]byte, 32)

const snapshotRecord, sectionSeparator = 2, "||"

func FuzzRecord(f *testing.F) {
	const name = "\x01\x00\x02A\xff\x01\x10\x01\x30\x00\x00"
	sections := "\x01\x01\x01\x00\x00\x00\x00" + name + "||\x01\x01\x00\x00" + name + name + "||\x01\x01" + name + "||\x01\x01\x02\x02\x01\x01||\x01\x01\x02\x10||" +
		"\x01\x01\x02\x10\x00||\x01\x01\x02\x10\x02\x00||\x01\x00\x01\x01\x01\x01\x01\x01\x00\x01\x01||\x01\x01\x01\x00||\x01\x00\x00\x00\x00\x00\x00\x00\x00"
	for typ := range byte(wire.ExitRecord + 1) {
		f.Add(typ, emptyHead, []byte(sections))
	}
	f.Fuzz(func(t *testing.T, typ byte, head, sections []byte) {
		record := seal(typ, head, bytes.SplitN(sections, []byte(sectionSeparator), sectionTypes+1))
		readAll(t, append(record, record...))
	})
}

// Stack frames are a list of names that keeps its order.
func FuzzNamesComeBack(f *testing.F) {
	f.Add("a.B|a.B$C|a.B$C[]|a.HTTPClient$$Lambda/0x01|a|é.É|$|..")
	f.Add(strings.Repeat("Ab", 400) + "|" + strings.Repeat("Ab", 401) + "|" + strings.Repeat("Ab", 20) + "|" + strings.Repeat("Ab", 5) + "|" + strings.Repeat("漢", 99))
	f.Fuzz(func(t *testing.T, list string) {
		want := strings.Split(strings.ToValidUTF8(list, "?"), "|")
		var file bytes.Buffer
		must(t, snapshot.NewEncoder(&file, snapshot.Header{}).WriteSnapshot(&snapshot.Snapshot{Sites: []snapshot.Site{{Stack: want}}}))
		h, err := snapshot.Read("names", file.Bytes())
		must(t, err)
		s, err := h.Entries()[0].Load(snapshot.Sites)
		if must(t, err); !slices.Equal(s.Sites[0].Stack, want) {
			t.Errorf("got %q", s.Sites[0].Stack)
		}
	})
}

func TestHugeCountsClaimNoMemory(t *testing.T) {
	for _, n := range []uint64{1<<22 + 2, 1 << 40, 1<<64 - 1} {
		huge := binary.AppendUvarint(nil, n)
		sections := make([][]byte, sectionTypes)
		for i := range sections {
			sections[i] = bytes.Repeat(huge, 3)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		damage := readAll(t, seal(snapshotRecord, emptyHead, sections))
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; len(damage) == 0 || allocated > 1<<20 {
			t.Errorf("a count of %d: %d bytes allocated, damage %v", n, allocated, damage)
		}
	}
}

func TestANewerFormatAsksForAnUpgrade(t *testing.T) {
	if _, err := snapshot.Read("new", withVersion(2)); !errors.Is(err, snapshot.ErrVersion) {
		t.Error(err)
	}
}

// sectionTypes is how many types of section the format has.
const sectionTypes = int(wire.CollectionsSection)

// seal returns a record with right checksums around any content, so that a fuzzer gets past them.
func seal(typ byte, head []byte, sections [][]byte) []byte {
	b := wire.Builder{Head: head[:min(len(head), 2048)]}
	for i, content := range sections {
		b.Section(wire.SectionType(i+1), len(content), func(o *wire.Output) { *o = append(*o, content...) })
	}
	return b.AppendTo(nil, wire.RecordType(typ), 1)
}

// withVersion returns a record without sections that claims another version of the format.
// The offsets are those of snapshot/internal/wire/doc.go.
func withVersion(version byte) []byte {
	record := seal(byte(wire.HeaderRecord), nil, nil)
	record[4] = version
	checked := slices.Concat(record[:16], record[20:len(record)-4])
	binary.LittleEndian.PutUint32(record[16:], crc32.Checksum(checked, crc32.MakeTable(crc32.Castagnoli)))
	return record
}

package export

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"io"
	"iter"
	"strconv"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/snapshot"
)

// Snapshots yields decoded snapshots, as snapshot.History.Snapshots does.
type Snapshots = iter.Seq2[*snapshot.Entry, *snapshot.Snapshot]

// CSV writes one row for each class of each snapshot.
func CSV(w io.Writer, snapshots Snapshots) error {
	out := bufio.NewWriterSize(w, 256<<10)
	if _, err := out.WriteString("index,time,kind,class,loader,loader_id,objects,bytes\n"); err != nil {
		return err
	}
	var encoded bytes.Buffer
	quoter := csv.NewWriter(&encoded)
	leadingFields := func(fields ...string) []byte {
		encoded.Reset()
		_ = quoter.WriteAll([][]string{append(fields, "")}) // a Buffer does not fail
		return bytes.Clone(encoded.Bytes()[:encoded.Len()-len("\n")])
	}
	// A week has tens of millions of rows, so what repeats is quoted once.
	var classFields [][]byte // by Class.ID
	for e, s := range snapshots {
		snapshotFields := leadingFields(strconv.Itoa(e.Index), table.Timestamp(e.Time), e.Kind.String())
		for _, row := range s.Classes {
			c := row.Class
			for c.ID >= len(classFields) {
				classFields = append(classFields, nil)
			}
			if classFields[c.ID] == nil {
				classFields[c.ID] = leadingFields(table.Cell(c.Name), table.Cell(c.Loader), strconv.FormatUint(c.LoaderID, 10))
			}
			line := append(append(out.AvailableBuffer(), snapshotFields...), classFields[c.ID]...)
			line = append(strconv.AppendUint(line, row.Objects, 10), ',')
			line = append(strconv.AppendUint(line, row.Bytes, 10), '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

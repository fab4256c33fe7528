package export

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"io"
	"iter"
	"strconv"

	"github.com/heaptap/heaptap/internal/table"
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
	// A week has tens of millions of rows, so what repeats is quoted once.
	classFields := map[*snapshot.Class][]byte{}
	var line []byte
	for e, s := range snapshots {
		snapshotFields := leadingFields(strconv.Itoa(e.Index), table.Timestamp(e.Time), e.Kind.String())
		for _, row := range s.Classes {
			fields := classFields[row.Class]
			if c := row.Class; fields == nil {
				fields = leadingFields(table.Cell(c.Name), table.Cell(c.Loader), strconv.FormatUint(c.LoaderID, 10))
				classFields[c] = fields
			}
			line = append(append(line[:0], snapshotFields...), fields...)
			line = append(strconv.AppendUint(line, row.Objects, 10), ',')
			line = append(strconv.AppendUint(line, row.Bytes, 10), '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// leadingFields encodes fields that more will follow.
func leadingFields(fields ...string) []byte {
	var encoded bytes.Buffer
	_ = csv.NewWriter(&encoded).WriteAll([][]string{append(fields, "")}) // a Buffer does not fail
	return bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))
}

// Package table prints rows for people, as JSON or as CSV. In each, the rows' text stays text.
package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/heaptap/heaptap/internal/javaname"
)

// The formats.
const (
	Plain = "table"
	JSON  = "json"
	CSV   = "csv"
)

// Column is one value of each row.
type Column[R any] struct {
	Key   string // in JSON and CSV; if empty, only a table has the column
	Title string // in a table; if empty, only JSON and CSV have the column

	// Value returns a string, []string, number, bool, Size, Count, SizeChange, CountChange,
	// time.Time, time.Duration (milliseconds in JSON and CSV) or nil for none.
	// A column without a title may return anything that encoding/json takes.
	Value func(R) any
}

// Write prints rows in one of the formats, in memory that does not grow with their number.
func Write[R any](w io.Writer, format string, columns []Column[R], rows iter.Seq[R]) error {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c Column[R]) bool {
		return format == Plain && c.Title == "" || format != Plain && c.Key == ""
	})
	out := bufio.NewWriterSize(w, 64<<10) // it keeps the first error for Flush
	var err error
	switch format {
	case JSON:
		err = writeJSON(out, columns, rows)
	case CSV:
		err = writeCSV(out, columns, rows)
	default:
		err = writePlain(out, StyleFor(w), columns, rows)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// machineValue converts the values whose default encoding would not suit a program.
func machineValue(value any) any {
	switch v := value.(type) {
	case time.Time:
		if v.IsZero() {
			return nil
		}
		return Timestamp(v)
	case time.Duration:
		return float64(v.Microseconds()) / 1000
	case []string:
		if v == nil {
			return []string{}
		}
	}
	return value
}

func writeJSON[R any](out *bufio.Writer, columns []Column[R], rows iter.Seq[R]) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	opening, end := "[\n  {", "[]\n"
	for row := range rows {
		line.WriteString(opening)
		opening, end = ",\n  {", "\n]\n"
		for j, c := range columns {
			if j > 0 {
				line.WriteString(", ")
			}
			line.WriteString(`"` + c.Key + `": `)
			start := line.Len()
			if err := encoder.Encode(machineValue(c.Value(row))); err != nil {
				return fmt.Errorf("%s: %w", c.Key, err)
			}
			line.Truncate(line.Len() - len("\n"))
			escapeUnprintable(&line, start)
		}
		line.WriteString("}")
		if _, err := line.WriteTo(out); err != nil {
			return err
		}
	}
	_, err := out.WriteString(end)
	return err
}

// escapeUnprintable escapes what JSON allows in a string but a terminal would act on.
func escapeUnprintable(line *bytes.Buffer, start int) {
	if !bytes.ContainsFunc(line.Bytes()[start:], javaname.Unprintable) {
		return
	}
	value := string(line.Bytes()[start:])
	line.Truncate(start)
	for _, r := range value {
		if !javaname.Unprintable(r) {
			line.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(line, `\u%04x`, unit)
		}
	}
}

func writeCSV[R any](out io.Writer, columns []Column[R], rows iter.Seq[R]) error {
	w := csv.NewWriter(out)
	fields := make([]string, len(columns))
	for i, c := range columns {
		fields[i] = c.Key
	}
	if err := w.Write(fields); err != nil {
		return err
	}
	for row := range rows {
		for i, c := range columns {
			switch v := machineValue(c.Value(row)).(type) {
			case nil:
				fields[i] = ""
			case string:
				fields[i] = Cell(v)
			case []string:
				fields[i] = Cell(strings.Join(v, listSeparator))
			default:
				if number := reflect.ValueOf(v); number.CanUint() { // the commonest, and slow through JSON
					fields[i] = strconv.FormatUint(number.Uint(), 10)
				} else if text, err := json.Marshal(v); err == nil {
					fields[i] = javaname.Printable(string(text))
				} else {
					return fmt.Errorf("%s: %w", c.Key, err)
				}
			}
		}
		if err := w.Write(fields); err != nil {
			return err
		}
	}
	w.Flush()
	return w.Error()
}

const listSeparator = " | "

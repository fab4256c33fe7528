package table

import (
	"bufio"
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"time"

	"golang.org/x/text/width"
)

// maxPadding keeps one very long value from widening every row.
const maxPadding = 100

var spaces = strings.Repeat(" ", maxPadding)

const (
	columnGap = "  "
	batchSize = 64 << 10
)

// writePlain formats every cell before it prints any, since the widest decides the padding.
func writePlain[R any](out *bufio.Writer, style Style, columns []Column[R], rows []R) {
	type cell struct{ size, width int32 }
	var texts []string // each is a batch of cells; one for all would be copied again and again as it grew
	var batch strings.Builder
	cells := make([]cell, 0, len(columns)*(len(rows)+1))
	widths, right := make([]int, len(columns)), make([]bool, len(columns))
	add := func(column int, text string, paint func(Style, string) string) {
		shown := min(displayWidth(text), maxPadding)
		widths[column] = max(widths[column], shown)
		if paint != nil {
			text = paint(style, text)
		}
		if batch.Cap()-batch.Len() < len(text) {
			texts = append(texts, batch.String())
			batch.Reset()
			batch.Grow(max(len(text), batchSize))
		}
		batch.WriteString(text)
		cells = append(cells, cell{int32(len(text)), int32(shown)})
	}
	for i, c := range columns {
		add(i, c.Title, Style.Bold)
	}
	for _, row := range rows {
		for i, c := range columns {
			value := c.Value(row)
			add(i, Printable(plainText(value)), colourOf(value))
			v := reflect.ValueOf(value)
			right[i] = right[i] || v.CanInt() || v.CanUint() || v.CanFloat()
		}
	}

	texts = append(texts, batch.String())
	var rest string
	var line []byte
	for i, c := range cells {
		for rest == "" && c.size > 0 {
			rest, texts = texts[0], texts[1:]
		}
		column := i % len(columns)
		text, padding := rest[:c.size], spaces[:widths[column]-int(c.width)]
		rest = rest[c.size:]
		if right[column] {
			text, padding = padding, text
		}
		line = append(append(append(line, text...), padding...), columnGap...)
		if column == len(columns)-1 {
			_, _ = out.Write(append(bytes.TrimRight(line, " "), '\n')) // Flush reports it
			line = line[:0]
		}
	}
}

func plainText(value any) string {
	switch v := value.(type) {
	case nil:
		return "-"
	case string:
		return v
	case []string:
		return strings.Join(v, listSeparator)
	case time.Time:
		if v.IsZero() {
			return "-"
		}
		return v.Local().Format(time.DateTime)
	case time.Duration:
		return v.Round(100 * time.Microsecond).String()
	}
	return fmt.Sprint(value)
}

func colourOf(value any) func(Style, string) string {
	switch change, _ := value.(SizeChange); {
	case change > 0:
		return Style.Red
	case change < 0:
		return Style.Green
	}
	return nil
}

// displayWidth counts an East Asian wide character as two columns.
func displayWidth(s string) (columns int) {
	const firstWide = 0x1100
	for _, r := range s {
		columns++
		if r >= firstWide {
			if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
				columns++
			}
		}
	}
	return columns
}

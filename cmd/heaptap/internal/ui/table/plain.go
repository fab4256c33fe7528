package table

import (
	"bufio"
	"bytes"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/heaptap/heaptap/internal/javaname"
)

// maxPadding keeps one very long value from widening every row.
const maxPadding = 100

var spaces = strings.Repeat(" ", maxPadding)

const columnGap = "  "

// pageRows is how many rows are measured before any is printed. Later pages can only widen a column.
const pageRows = 10_000

func writePlain[R any](out *bufio.Writer, style Style, columns []Column[R], rows iter.Seq[R]) error {
	page := plainPage{style: style, widths: make([]int, len(columns)), right: make([]bool, len(columns))}
	for i, c := range columns {
		page.add(i, c.Title, Style.Bold)
	}
	for row := range rows {
		for i, c := range columns {
			value := c.Value(row)
			page.add(i, javaname.Printable(plainText(value)), colourOf(value))
			v := reflect.ValueOf(value)
			page.right[i] = page.right[i] || v.CanInt() || v.CanUint() || v.CanFloat()
		}
		if len(page.cells) >= pageRows*len(columns) {
			if err := page.flush(out); err != nil {
				return err
			}
		}
	}
	return page.flush(out)
}

type plainPage struct {
	style  Style
	cells  []cell
	widths []int
	right  []bool // the columns that have numbers
}

type cell struct {
	text  string
	width int
}

func (p *plainPage) add(column int, text string, paint func(Style, string) string) {
	shown := min(displayWidth(text), maxPadding)
	if paint != nil {
		text = paint(p.style, text)
	}
	p.cells, p.widths[column] = append(p.cells, cell{text, shown}), max(p.widths[column], shown)
}

func (p *plainPage) flush(out *bufio.Writer) error {
	for row := range slices.Chunk(p.cells, len(p.widths)) {
		line := out.AvailableBuffer()
		for column, c := range row {
			text, padding := c.text, spaces[:p.widths[column]-c.width]
			if p.right[column] {
				text, padding = padding, text
			}
			line = append(append(append(line, text...), padding...), columnGap...)
		}
		if _, err := out.Write(append(bytes.TrimRight(line, " "), '\n')); err != nil {
			return err
		}
	}
	p.cells = p.cells[:0]
	return nil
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
	case fmt.Stringer:
		return v.String()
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

package table

import (
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/heaptap/heaptap/internal/javaname"
)

// Cell makes s safe as a field of a CSV file: printable, and never a formula to a spreadsheet.
func Cell(s string) string {
	s = javaname.Printable(s)
	if start := strings.TrimLeft(s, " "); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + s
	}
	return s
}

// Timestamp is how JSON and CSV spell a time.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z07:00") }

// Size is a number of bytes. A table shows it as "41 MB", JSON and CSV as a number.
type Size uint64

func (s Size) String() string { return humanize.Bytes(uint64(s)) }

// Count is a number that a table shows as "212,400".
type Count uint64

func (c Count) String() string { return humanize.Comma(int64(c)) }

// SizeChange is a difference of sizes: "+41 MB".
type SizeChange int64

func (c SizeChange) String() string { return sign(int64(c)) + Size(max(c, -c)).String() }

// CountChange is a difference of counts: "+1,000".
type CountChange int64

func (c CountChange) String() string { return sign(int64(c)) + Count(max(c, -c)).String() }

func sign(n int64) string {
	switch {
	case n > 0:
		return "+"
	case n < 0:
		return "-"
	}
	return ""
}

// Style colours text for a terminal. Its zero value leaves text as it is.
type Style struct{ colour bool }

// StyleFor colours only where w is a terminal, and NO_COLOR is not set.
func StyleFor(w io.Writer) Style {
	return Style{IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Bold is for headings and names.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim is for remarks.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Red is for growth and failure.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green is for shrinkage and success.
func (s Style) Green(text string) string { return s.paint("32", text) }

func (s Style) paint(code, text string) string {
	if !s.colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

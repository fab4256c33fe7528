package javaname

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable escapes, as Go source would, what a terminal could act on or would not show:
// control characters, line breaks, direction marks and invalid UTF-8.
func Printable(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, Unprintable) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if Unprintable(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Unprintable reports whether Printable escapes r.
func Unprintable(r rune) bool { return (r < ' ' || r > '~') && !unicode.IsGraphic(r) }

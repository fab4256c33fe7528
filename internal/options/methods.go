package options

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxMethods bounds the names that each class is compared with as it loads.
const maxMethods = 1000

// Method names all the overloads of a method.
type Method struct {
	Class string // as Class.getName spells it
	Name  string
}

// parseMethods reads "a.Pool.acquire+a.Pool.release".
func parseMethods(text string) (methods []Method, err error) {
	if strings.Count(text, "+") >= maxMethods {
		return nil, fmt.Errorf("name at most %d methods", maxMethods)
	}
	for name := range strings.SplitSeq(text, "+") {
		parts := strings.Split(strings.TrimSpace(name), ".")
		last := len(parts) - 1
		m := Method{strings.Join(parts[:last], "."), parts[last]}
		if last == 0 || slices.Contains(parts, "") || !utf8.ValidString(name) || strings.ContainsFunc(m.Class+m.Name, isNotInName) {
			return nil, errors.New("use whole names with no parameters, joined by +, such as a.Pool.acquire+a.Pool$Entry.release")
		}
		if !slices.Contains(methods, m) {
			methods = append(methods, m)
		}
	}
	return methods, nil
}

func isNotInName(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune("/;[()*:#", r) }

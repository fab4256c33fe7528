package javaname

import (
	"cmp"
	"strings"
	"unicode/utf16"
)

// Signature spells a method's descriptor with the types of Java source: "(I[J)V" is "(int, long[]): void".
// It is empty if that names no types.
func Signature(descriptor string) string {
	var types []string
	for rest := strings.TrimLeft(descriptor, "()"); rest != ""; rest = strings.TrimPrefix(rest, ")") {
		end := len(rest) - len(strings.TrimLeft(rest, "["))
		if strings.HasPrefix(rest[end:], "L") {
			end += max(strings.IndexByte(rest[end:], ';'), 0)
		}
		end = min(end+1, len(rest))
		if typ := rest[:end]; typ == "V" {
			types = append(types, "void")
		} else {
			types = append(types, cmp.Or(primitives[typ], Source(typ)))
		}
		rest = rest[end:]
	}
	if len(types) == 0 {
		return ""
	}
	last := len(types) - 1
	return "(" + strings.Join(types[:last], ", ") + "): " + types[last]
}

// EncodeModifiedUTF8 is the reverse of DecodeModifiedUTF8.
func EncodeModifiedUTF8(s string) string {
	var out []byte
	for _, r := range s {
		switch {
		case r == 0:
			out = append(out, 0xC0, 0x80)
		case utf16.RuneLen(r) == 2:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = append(out, 0xED, 0x80|byte(unit>>6&0x3F), 0x80|byte(unit&0x3F))
			}
		default:
			out = append(out, string(r)...)
		}
	}
	return string(out)
}

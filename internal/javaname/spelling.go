// Package javaname converts between the spellings of Java's names, and makes them safe to print.
package javaname

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

var primitives = map[string]string{
	"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long", "F": "float", "D": "double",
}

// DecodeModifiedUTF8 converts the JVM's encoding of names to UTF-8. It differs in two ways:
// U+0000 takes two bytes, and a character above U+FFFF is a pair of surrogates of three bytes each.
// Anything invalid becomes U+FFFD.
func DecodeModifiedUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if strings.HasPrefix(s, "\xC0\x80") {
			r, size = 0, 2
		} else if high := surrogate(s); high != 0 {
			if r, size = utf16.DecodeRune(high, surrogate(s[3:])), 6; r == utf8.RuneError {
				size = 3
			}
		}
		out.WriteRune(r)
		s = s[size:]
	}
	return out.String()
}

// surrogate returns the surrogate that s starts with, or 0.
func surrogate(s string) rune {
	if len(s) < 3 || s[0] != 0xED || s[1]&0xE0 != 0xA0 || s[2]&0xC0 != 0x80 {
		return 0
	}
	return 0xD000 | rune(s[1]&0x3F)<<6 | rune(s[2]&0x3F)
}

// Source spells a class as Java source does. It takes, in modified UTF-8, an internal name
// ("java/util/Map$Entry"), a descriptor ("[B", "Ljava/lang/String;") or jcmd's spelling.
// A hidden class keeps its suffix as Class.getName has it: "Foo$$Lambda/0x000076f0".
func Source(internal string) string {
	name := DecodeModifiedUTF8(internal)
	element := strings.TrimLeft(name, "[")
	dimensions := len(name) - len(element)
	if primitive, ok := primitives[element]; ok && dimensions > 0 {
		element = primitive
	} else if strings.HasPrefix(element, "L") && strings.HasSuffix(element, ";") {
		element = element[1 : len(element)-1]
	}
	// HotSpot's own name joins the suffix with '+', JVMTI's with '.', and the others with '/'.
	element, suffix := cutHiddenSuffix(element, "+./")
	element = strings.ReplaceAll(element, "/", ".")
	if suffix != "" {
		element += "/" + suffix
	}
	return element + strings.Repeat("[]", dimensions)
}

// Jcmd turns a source name into the spelling of jcmd and Class.getName: "[Ljava.lang.String;".
func Jcmd(source string) string {
	element, dimensions := cutDimensions(source)
	if dimensions == 0 {
		return source
	}
	brackets := strings.Repeat("[", dimensions)
	for letter, primitive := range primitives {
		if element == primitive {
			return brackets + letter
		}
	}
	return brackets + "L" + element + ";"
}

// Stable removes from a source name what differs between runs and between JDKs: a hidden
// class's address and a lambda's serial number. All lambdas of class Foo become "Foo$$Lambda".
func Stable(source string) string {
	const lambda = "$$Lambda"
	if !strings.Contains(source, "/") && !strings.Contains(source, lambda+"$") {
		return source
	}
	element, dimensions := cutDimensions(source)
	element, _ = cutHiddenSuffix(element, "/")
	if numbered := strings.TrimRight(element, decimalDigits); strings.HasSuffix(numbered, lambda+"$") {
		element = strings.TrimSuffix(numbered, "$")
	}
	return element + strings.Repeat("[]", dimensions)
}

const decimalDigits = "0123456789"

// cutHiddenSuffix splits off a hidden class's address ("0x000076f0") or, up to JDK 10, its hash ("1831932724").
func cutHiddenSuffix(name, separators string) (base, suffix string) {
	at := strings.LastIndexAny(name, separators)
	if at <= 0 {
		return name, ""
	}
	suffix = name[at+1:]
	address, isAddress := strings.CutPrefix(suffix, "0x")
	if isAddress && address != "" && strings.Trim(address, decimalDigits+"abcdef") == "" ||
		name[at] == '/' && suffix != "" && strings.Trim(suffix, decimalDigits) == "" {
		return name[:at], suffix
	}
	return name, ""
}

func cutDimensions(source string) (element string, dimensions int) {
	for element = source; strings.HasSuffix(element, "[]"); dimensions++ {
		element = element[:len(element)-2]
	}
	return element, dimensions
}

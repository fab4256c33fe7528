package javaname

import "strings"

// Simple removes the package from a source name: "java.util.Map$Entry" becomes "Map$Entry".
func Simple(source string) string { return source[strings.LastIndexByte(source, '.')+1:] }

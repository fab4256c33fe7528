package snapshot

import "github.com/heaptap/heaptap/internal/javaname"

// SourceName returns the Name of a Class, given the JVM's spelling: "[B" becomes "byte[]".
func SourceName(internal string) string { return javaname.Source(internal) }

// StableName returns the Stable of a Class, given its Name: all lambdas of class Foo become "Foo$$Lambda".
func StableName(source string) string { return javaname.Stable(source) }

// Package control tests the commands that control a running JVM, on real JVMs.
package control

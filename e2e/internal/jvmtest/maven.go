package jvmtest

import (
	"testing"

	"github.com/heaptap/heaptap/internal/jvm/maven"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// Jars is maven.Jars for a test.
func Jars(t testing.TB, artifacts ...string) map[string]string {
	t.Helper()
	testenv.Tool(t, "mvn")
	jars, err := maven.Jars(t.Context(), artifacts...)
	if err != nil {
		t.Fatal(err)
	}
	return jars
}

// ClassPath is maven.ClassPath for a test.
func ClassPath(t testing.TB, artifacts ...string) string {
	t.Helper()
	testenv.Tool(t, "mvn")
	classPath, err := maven.ClassPath(t.Context(), artifacts...)
	if err != nil {
		t.Fatal(err)
	}
	return classPath
}

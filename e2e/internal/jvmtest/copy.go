package jvmtest

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

// LibJVM is the path of a JDK's server VM.
func LibJVM(t testing.TB, jdk *jvmrun.JDK) string {
	t.Helper()
	for _, pattern := range []string{"lib/server/libjvm.so", "jre/lib/*/server/libjvm.so"} {
		if found, _ := filepath.Glob(filepath.Join(jdk.Home, pattern)); len(found) > 0 {
			return found[0]
		}
	}
	t.Fatalf("%s has no libjvm.so", jdk.Home)
	return ""
}

// CopyJDK returns a JDK whose libjvm.so a test may change. Only the files that find the Java home
// from their own place are copies; the rest are links, and must be left alone.
func CopyJDK(t testing.TB, jdk *jvmrun.JDK) *jvmrun.JDK {
	t.Helper()
	home := t.TempDir()
	err := fs.WalkDir(os.DirFS(jdk.Home), ".", func(path string, entry fs.DirEntry, err error) error {
		from, to := filepath.Join(jdk.Home, path), filepath.Join(home, path)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(to, 0o755)
		case path == "bin/java" || entry.Name() == "libjli.so" || entry.Name() == "libjvm.so":
			content, err := os.ReadFile(from)
			if err != nil {
				return err
			}
			return os.WriteFile(to, content, 0o755)
		}
		return os.Symlink(from, to)
	})
	if err != nil {
		t.Fatal(err)
	}
	return &jvmrun.JDK{Home: home, Major: jdk.Major, Version: jdk.Version}
}

package jvmtest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

var made sync.Map // target -> func() error

// Make builds one of the Makefile's files, once per test run, and returns its absolute path.
func Make(t testing.TB, target string) string {
	t.Helper()
	build, _ := made.LoadOrStore(target, sync.OnceValue(func() error {
		if out, err := exec.Command("make", "-s", "-C", testenv.Path("."), target).CombinedOutput(); err != nil {
			return fmt.Errorf("make %s: %w\n%s", target, err, out)
		}
		return nil
	}))
	if err := build.(func() error)(); err != nil {
		t.Fatal(err)
	}
	return testenv.Path(target)
}

// Agent is the path of the agent library.
func Agent(t testing.TB) string {
	t.Helper()
	return Make(t, "build/libheaptap.so")
}

// AgentPath is the JVM option that loads the agent with the given options.
func AgentPath(t testing.TB, options ...string) string {
	t.Helper()
	return strings.TrimSuffix("-agentpath:"+Agent(t)+"="+strings.Join(options, ","), "=")
}

// CLI is the path of the heaptap command.
func CLI(t testing.TB) string {
	t.Helper()
	return Make(t, "build/heaptap")
}

// Compile compiles Java 8 sources, which are files or folders named from the repository's root,
// and returns the class path. The result is cached across test runs.
func Compile(t testing.TB, sources ...string) string {
	t.Helper()
	return CompileFor(t, 8, sources...)
}

// CompileFor is Compile for sources that need a later Java release.
func CompileFor(t testing.TB, release int, sources ...string) string {
	t.Helper()
	return CompileAgainst(t, release, "", sources...)
}

// CompileAgainst is CompileFor for sources that use the libraries on a class path, which the result leaves out.
func CompileAgainst(t testing.TB, release int, libraries string, sources ...string) string {
	t.Helper()
	// The oldest compiler that will do links against the oldest class library.
	jdk := system()
	for _, major := range Versions {
		if major >= release && find(major) != nil {
			jdk = find(major)
			break
		}
	}
	if jdk == nil || jdk.Major < release {
		testenv.Missing(t, fmt.Sprintf("JDK %d or later", release))
	}
	classes, err := compile(jdk, strconv.Itoa(release), libraries, sources)
	if err != nil {
		t.Fatal(err)
	}
	return classes
}

func compile(jdk *jvmrun.JDK, release, libraries string, sources []string) (string, error) {
	key := sha256.New()
	fmt.Fprintln(key, jdk.Version, release+libraries)
	var files []string
	for _, source := range sources {
		err := filepath.WalkDir(testenv.Path(source), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".java" {
				return err
			}
			text, err := os.ReadFile(path)
			key.Write(text)
			files = append(files, path)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	classes := filepath.Join(cache, "heaptap", "classes", fmt.Sprintf("%.12x", key.Sum(nil)))
	if _, err := os.Stat(classes); err == nil {
		return classes, nil
	}
	if err := os.MkdirAll(filepath.Dir(classes), 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(classes), "tmp")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	options := []string{"-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-nowarn", "-source", release, "-target", release, "-d", scratch}
	if libraries != "" {
		options = append(options, "-proc:none", "-cp", libraries)
	}
	if out, err := exec.Command(jdk.Tool("javac"), append(options, files...)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("javac: %w\n%s", err, out)
	}
	if err := os.Rename(scratch, classes); err != nil && !os.IsExist(err) { // another test may have won
		return "", err
	}
	return classes, nil
}

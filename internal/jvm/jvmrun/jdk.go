// Package jvmrun starts child JVMs and talks to them, for the commands and tests that check
// heaptap against a real JVM.
package jvmrun

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/heaptap/heaptap/jvmversion"
)

// probeTimeout bounds a `java -version`, which is slow only under emulation or on a swamped machine.
const probeTimeout = time.Minute

// JDK is a Java installation. A JRE will do.
type JDK struct {
	Home    string
	Major   int    // 8, 9, 10, ...
	Version string // such as "21.0.4"

	starts sync.Map // Collector -> func() bool
}

var versionLine = regexp.MustCompile(`version "([^"]+)"`)

// Open asks the Java installation in home for its version.
func Open(home string) (*JDK, error) {
	home, err := filepath.Abs(home)
	if err != nil {
		return nil, err
	}
	jdk := &JDK{Home: home}
	if _, err := os.Stat(jdk.Tool("java")); err != nil {
		return nil, fmt.Errorf("%s is not a Java home: give the folder that holds bin/java", home)
	}
	out, err := jdk.probe()
	if err != nil {
		return nil, fmt.Errorf("%s does not run: %w\n%s", jdk.Tool("java"), err, out)
	}
	match := versionLine.FindStringSubmatch(out)
	if match == nil {
		return nil, fmt.Errorf("%s -version names no version: %q", jdk.Tool("java"), out)
	}
	version, err := jvmversion.Parse(match[1])
	jdk.Version, jdk.Major = match[1], version.Feature
	return jdk, err
}

// Installed returns the JDK of a major version that scripts/jdks.sh has installed.
func Installed(major int) (*JDK, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	home := filepath.Join(cache, "heaptap", "jdk", strconv.Itoa(major))
	if jdk, err := Open(filepath.Join(home, "lib", "jvm")); err == nil {
		return jdk, nil
	}
	return Open(home)
}

// Tool is the path of one of the JDK's programs, such as "java".
func (j *JDK) Tool(name string) string { return filepath.Join(j.Home, "bin", name) }

func (j *JDK) String() string { return "jdk" + strconv.Itoa(j.Major) }

// Has reports whether this build starts with the collector. Vendors leave some out.
func (j *JDK) Has(c Collector) bool {
	starts, _ := j.starts.LoadOrStore(c, sync.OnceValue(func() bool {
		flags := j.Flags(c)
		if flags == nil {
			return false
		}
		_, err := j.probe(append(flags, "-Xmx64m")...)
		return err == nil
	}))
	return starts.(func() bool)()
}

func (j *JDK) probe(options ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, j.Tool("java"), append(options, "-version")...)
	cmd.Env = Environ()
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// Environ is this process's environment without the variables that add options to every JVM.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "JAVA_TOOL_OPTIONS" || name == "_JAVA_OPTIONS" || name == "JDK_JAVA_OPTIONS"
	})
}

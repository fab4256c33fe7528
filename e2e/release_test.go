package e2e

import (
	"debug/elf"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

var releaseCompilers = map[string]string{"amd64": "x86_64-linux-gnu-gcc", "arm64": "aarch64-linux-gnu-gcc"}

func releaseAgent(t *testing.T, arch string) string {
	t.Helper()
	testenv.Tool(t, releaseCompilers[arch])
	testenv.Tool(t, "micromamba")
	return jvmtest.Make(t, "build/release/"+arch+"/libheaptap.so")
}

// cached returns a file that one of the scripts keeps in heaptap's cache.
func cached(t *testing.T, path, script string) string {
	t.Helper()
	dir, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	path = filepath.Join(dir, "heaptap", path)
	if _, err := os.Stat(path); err != nil {
		testenv.Missing(t, fmt.Sprintf("%s, from %s,", path, script))
	}
	return path
}

func TestReleaseNeedsOnlyOldGlibcAndExportsOnlyItsEntryPoints(t *testing.T) {
	for arch := range releaseCompilers {
		t.Run(arch, func(t *testing.T) {
			library, err := elf.Open(releaseAgent(t, arch))
			if err != nil {
				t.Fatal(err)
			}
			defer library.Close()
			symbols, err := library.DynamicSymbols()
			if err != nil {
				t.Fatal(err)
			}
			var exports []string
			for _, symbol := range symbols {
				// glibc numbers its releases as Go does.
				release := "go" + strings.TrimPrefix(symbol.Version, "GLIBC_")
				switch {
				case symbol.Section != elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) != elf.STB_LOCAL:
					exports = append(exports, symbol.Name)
				case symbol.Version != "" && (!version.IsValid(release) || version.Compare(release, "go2.17") > 0):
					t.Errorf("it needs %s@%s", symbol.Name, symbol.Version)
				}
			}
			if slices.Sort(exports); !slices.Equal(exports, []string{"Agent_OnAttach", "Agent_OnLoad"}) {
				t.Errorf("it exports %v", exports)
			}
		})
	}
}

func TestReleaseIsExactOnGlibc217(t *testing.T) {
	library := releaseAgent(t, "amd64")
	glibc := cached(t, "glibc-2.17-amd64/x86_64-conda-linux-gnu/sysroot/lib64", "scripts/release-agent.sh")
	jdk := jvmtest.CopyJDK(t, jvmtest.JDK(t, 8)) // later builds need this system's libstdc++

	// The launcher finds its home from the running program, which is now the old dynamic linker.
	bin := filepath.Join(jdk.Home, "bin")
	runTool(t, "cp", filepath.Join(glibc, "ld-2.17.so"), bin)
	runTool(t, "mv", jdk.Tool("java"), jdk.Tool("launcher"))
	wrapper := fmt.Sprintf("#!/bin/sh\nexec '%[1]s/ld-2.17.so' --library-path '%[2]s' '%[1]s/launcher' \"$@\"\n", bin, glibc)
	if err := os.WriteFile(jdk.Tool("java"), []byte(wrapper), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, late := range []bool{false, true} {
		requireExact(t, matrix.Case{JDK: jdk, Collector: jvmrun.Parallel, Kind: snapshot.Full}, matrix.Setup{Library: library, Late: late})
	}
}

func TestImageHasTheReleaseAgent(t *testing.T) {
	recipe, err := os.ReadFile(testenv.Path("deploy/Dockerfile"))
	if err != nil {
		t.Fatal(err)
	}
	context := regexp.MustCompile(`docker build .* (\S+)\n`).FindSubmatch(recipe)
	source := regexp.MustCompile(`(?m)^COPY (\S+\.so) `).FindSubmatch(recipe)
	if context == nil || source == nil {
		t.Fatal("the Dockerfile does not say how it is built, or copies no library")
	}
	copied := testenv.Path(string(context[1]) + "/" + os.Expand(string(source[1]), func(string) string { return "amd64" }))
	if want := releaseAgent(t, "amd64"); copied != want {
		t.Errorf("the image has %s, want %s", copied, want)
	}
}

package install

import (
	"debug/elf"
	"flag"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

var allArchitectures = flag.Bool("all-architectures", false, "also build and inspect the other architecture's packages")

// run runs a program in a folder outside the checkout, and returns its output.
func run(t *testing.T, program string, arguments ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, arguments...)
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func only(t *testing.T, pattern string) string {
	t.Helper()
	matches, err := filepath.Glob(pattern)
	if err != nil || len(matches) != 1 {
		t.Fatalf("%s matches %q, want one file: %v", pattern, matches, err)
	}
	return matches[0]
}

// findLeak does the main job with what is installed under prefix, in both ways of loading the agent.
func findLeak(t *testing.T, prefix string) {
	t.Helper()
	for _, file := range []string{
		"man/man1/heaptap.1.gz", "man/man1/heaptap-attach.1.gz", "doc/heaptap/docs/fleet.md",
		"bash-completion/completions/heaptap", "zsh/*/_heaptap", "fish/vendor_completions.d/heaptap.fish",
	} {
		only(t, filepath.Join(prefix, "share", file))
	}
	heaptap := filepath.Join(t.TempDir(), "heaptap") // as from a folder on PATH
	if err := os.Symlink(filepath.Join(prefix, "bin/heaptap"), heaptap); err != nil {
		t.Fatal(err)
	}
	program := []string{"-cp", jvmtest.Compile(t, "testdata/attach/Target.java"), "Target"}
	for _, late := range []bool{false, true} {
		file := filepath.Join(t.TempDir(), "app.htap")
		options := "engine=hook,file=" + file
		arguments := program
		if !late {
			arguments = append([]string{"-agentpath:" + filepath.Join(prefix, "lib/heaptap/libheaptap.so") + "=" + options}, program...)
		}
		jvm := jvmtest.Start(t, jvmtest.Newest(t), jvmrun.Serial, arguments...)
		jvm.Expect("ready")
		if late {
			run(t, heaptap, "attach", strconv.Itoa(jvm.PID), options)
		}
		for range 12 {
			jvm.Ask("hold 50000")
			run(t, heaptap, "snapshot", strconv.Itoa(jvm.PID))
		}
		jvm.Finish()
		if out := run(t, heaptap, "histo", file, "--format", "csv"); !strings.Contains(out, "Target$Held,600000,") {
			t.Errorf("histo:\n%.500s", out)
		}
		if out := run(t, heaptap, "leaks", file); !strings.Contains(out, "Target$Held") || !strings.Contains(out, "Target.held") {
			t.Errorf("leaks:\n%s", out)
		}
	}
}

func TestFromAGitURL(t *testing.T) {
	if _, err := os.Stat(testenv.Path(".git")); err != nil {
		testenv.Missing(t, "the git repository")
	}
	clone, prefix := filepath.Join(t.TempDir(), "heaptap"), filepath.Join(t.TempDir(), "my tools")
	run(t, testenv.Tool(t, "git"), "clone", "--quiet", "--depth=1", "file://"+testenv.Path("."), clone)
	run(t, "make", "-C", clone, "install", "PREFIX="+prefix)
	moved := clone + "-moved" // nothing installed may depend on the clone
	if err := os.Rename(clone, moved); err != nil {
		t.Fatal(err)
	}
	findLeak(t, prefix)

	run(t, "make", "-C", moved, "uninstall", "PREFIX="+prefix)
	err := filepath.WalkDir(prefix, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("uninstall left %s", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// architectures has what ELF and rpm call each of them.
var architectures = map[string]struct {
	machine elf.Machine
	rpm     string
}{
	"amd64": {elf.EM_X86_64, "x86_64"},
	"arm64": {elf.EM_AARCH64, "aarch64"},
}

// installers put a package under root with the system's own tool, and return the prefix.
// They ignore dependencies, as root has no C library.
var installers = map[string]func(t *testing.T, dist, arch, root string) string{
	"tar": func(t *testing.T, dist, arch, root string) string {
		run(t, "tar", "-xzf", only(t, dist+"/*-linux-"+arch+".tar.gz"), "-C", root, "--strip-components=1")
		return root
	},
	"deb": func(t *testing.T, dist, arch, root string) string {
		run(t, testenv.Tool(t, "dpkg"), "--root="+root, "--log="+root+"/log", "--force-not-root,bad-path,depends,architecture", "--install", only(t, dist+"/*_"+arch+".deb"))
		return root + "/usr"
	},
	"rpm": func(t *testing.T, dist, arch, root string) string {
		run(t, testenv.Tool(t, "rpm"), "--dbpath", root+"/db", "--relocate", "/usr="+root+"/usr", "--badreloc", "--nodeps", "--ignorearch",
			"--install", only(t, dist+"/*."+architectures[arch].rpm+".rpm"))
		return root + "/usr"
	},
}

func TestFromThePackages(t *testing.T) {
	testenv.Tool(t, "micromamba")
	wanted := []string{runtime.GOARCH}
	if *allArchitectures {
		wanted = slices.Sorted(maps.Keys(architectures))
	}
	dist := t.TempDir()
	run(t, "make", "-C", testenv.Path("."), "dist", "DIST="+dist, "DIST_ARCHES="+strings.Join(wanted, " "))
	for _, arch := range wanted {
		for format, install := range installers {
			t.Run(arch+"/"+format, func(t *testing.T) {
				prefix := install(t, dist, arch, t.TempDir())
				for _, name := range []string{"bin/heaptap", "lib/heaptap/libheaptap.so"} {
					file, err := elf.Open(filepath.Join(prefix, name))
					if err != nil || file.Machine != architectures[arch].machine {
						t.Fatalf("%s is not for %s: %v", name, arch, err)
					}
					defer file.Close()
				}
				if arch == runtime.GOARCH {
					findLeak(t, prefix)
				}
			})
		}
	}
}

package asm_test

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// Test files cannot use cgo, so the checks are in testdata/caller.
func TestTrampolinesKeepTheCallingConvention(t *testing.T) {
	for arch, machine := range map[string]string{"amd64": "x86_64", "arm64": "aarch64"} {
		t.Run(arch, func(t *testing.T) {
			command := []string{filepath.Join(t.TempDir(), "caller")}
			build := exec.Command("go", "build", "-trimpath", "-buildmode=pie", "-o", command[0], "./testdata/caller")
			if arch != runtime.GOARCH {
				build.Env = append(build.Environ(), "CGO_ENABLED=1", "GOARCH="+arch, "CC="+testenv.Tool(t, machine+"-linux-gnu-gcc"))
				command = []string{testenv.Tool(t, "qemu-"+machine+"-static"), "-L", "/usr/" + machine + "-linux-gnu", command[0]}
			}
			for _, cmd := range []*exec.Cmd{build, exec.Command(command[0], command[1:]...)} {
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", cmd, err, out)
				}
			}
		})
	}
}

package cli

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestASignalLeavesNoPartOfAnOutput(t *testing.T) {
	const folderVariable = "HEAPTAP_TEST_OUTPUT_FOLDER"
	if folder := os.Getenv(folderVariable); folder != "" {
		t.Fatal(replaceFile(context.Background(), filepath.Join(folder, "app.hprof"), func(io.Writer) error {
			err := syscall.Kill(os.Getpid(), syscall.SIGTERM)
			time.Sleep(time.Minute)
			return err
		}))
	}
	folder := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), folderVariable+"="+folder)
	out, err := child.CombinedOutput()
	if child.ProcessState == nil || child.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
		t.Errorf("the signal did not end the process: %v: %s", err, out)
	}
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("left %v: %v", left, err)
	}
}

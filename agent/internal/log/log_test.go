package log

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// pipe is a FIFO of one page, opened for both directions. Writes to it block.
type pipe struct {
	*os.File
	size int
}

func newPipe(t *testing.T) pipe {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipe")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	size, err := unix.FcntlInt(file.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize())
	if err != nil {
		t.Fatal(err)
	}
	return pipe{file, size}
}

func (p pipe) take(t *testing.T) string {
	t.Helper()
	text := make([]byte, p.size)
	n, err := p.Read(text)
	if err != nil {
		t.Fatal(err)
	}
	return string(text[:n])
}

func TestLinesForAFullPipeAreDroppedAndCounted(t *testing.T) {
	for _, destination := range []string{"stderr", "file"} {
		t.Run(destination, func(t *testing.T) {
			p := newPipe(t)
			l := logger{stderr: int(p.Fd())}
			if destination == "file" {
				l.stderr = -1
				if err := l.to(p.Name()); err != nil {
					t.Fatal(err)
				}
			}
			if _, err := p.Write(make([]byte, p.size)); err != nil {
				t.Fatal(err)
			}
			for range 1000 {
				l.print("lost")
			}
			testenv.Eventually(t, "the count", func() bool { return l.dropped.Load() == 1000 })

			p.take(t)
			l.print("kept")
			lines := strings.Split(p.take(t), "\n")
			if len(lines) != 3 || !strings.HasSuffix(lines[0], "no more: 1000") || !strings.HasSuffix(lines[1], "heaptap: kept") {
				t.Errorf("once there was room the log got %q", lines)
			}
		})
	}
}

// The pipe has room for the start of this line, so poll cannot tell that the write will block.
func TestAWriteThatBlocksHoldsUpNobody(t *testing.T) {
	p := newPipe(t)
	l := logger{stderr: int(p.Fd())}
	long := strings.Repeat("x", 2*p.size)
	l.print(long)
	l.print("lost")
	if dropped := l.dropped.Load(); dropped != 1 {
		t.Errorf("%d lines were dropped, want 1", dropped)
	}
	var got string
	for !strings.HasSuffix(got, "\n") {
		got += p.take(t)
	}
	if got != "heaptap: "+long+"\n" {
		t.Errorf("the long line came out with %d bytes", len(got))
	}
}

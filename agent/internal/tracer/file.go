package tracer

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/heaptap/heaptap/agent/internal/wholefile"
	"github.com/heaptap/heaptap/internal/limits"
)

// ToFile has capture write a file of mode 0600, which appears only when it is whole. The request's
// limits come to include the free space there.
func (r Request) ToFile(path string, capture func(Request) (Result, error)) (Result, error) {
	room, inMemory, err := limits.Disk(filepath.Dir(path))
	if err != nil {
		return Result{}, err
	}
	var result Result
	err = wholefile.Write(path, func(file *os.File) (err error) {
		r.Out, r.InMemory, r.MaxSize = file, inMemory, min(max(room, 1), cmp.Or(r.MaxSize, limits.Unlimited))
		result, err = capture(r)
		return err
	})
	return result, err
}

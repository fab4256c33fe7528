package tracer

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/heaptap/heaptap/internal/limits"
)

// ToFile has capture write a file of mode 0600, which appears only when it is whole. The request's
// limits come to include the free space there.
func (r Request) ToFile(path string, capture func(Request) (Result, error)) (Result, error) {
	room, inMemory, err := limits.Disk(filepath.Dir(path))
	if err != nil {
		return Result{}, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return Result{}, err
	}
	defer os.Remove(file.Name())
	r.Out, r.InMemory, r.MaxSize = file, inMemory, min(max(room, 1), cmp.Or(r.MaxSize, limits.Unlimited))
	result, err := capture(r)
	if err = errors.Join(err, file.Close()); err != nil {
		return Result{}, err
	}
	return result, os.Rename(file.Name(), path)
}

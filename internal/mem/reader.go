package mem

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"runtime/debug"
)

// Self reads this process, with addresses as offsets. A bad address is an error, not a crash.
// Another process reads the same way through its /proc/PID/mem.
type Self struct{}

// ReadAt implements io.ReaderAt.
func (Self) ReadAt(p []byte, address int64) (n int, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("nothing readable at %#x", address)
		}
	}()
	return copy(p, Address(address).Text(len(p))), nil
}

// Reader reads typed values from a process's memory.
type Reader struct {
	io.ReaderAt
}

// Bytes reads n bytes.
func (r Reader) Bytes(a Address, n int) ([]byte, error) {
	data := make([]byte, n)
	if _, err := r.ReadAt(data, int64(a)); err != nil {
		return nil, fmt.Errorf("reading %d bytes at %#x: %w", n, a, err)
	}
	return data, nil
}

// Uint reads an unsigned integer of up to eight bytes.
func (r Reader) Uint(a Address, size int) (uint64, error) {
	data, err := r.Bytes(a, size)
	var word [WordSize]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:]), err
}

// Word reads a pointer.
func (r Reader) Word(a Address) (Address, error) {
	value, err := r.Uint(a, WordSize)
	return Address(value), err
}

// Words reads n pointers.
func (r Reader) Words(a Address, n int) ([]Address, error) {
	data, err := r.Bytes(a, n*WordSize)
	words := make([]Address, len(data)/WordSize)
	for i := range words {
		words[i] = Address(binary.LittleEndian.Uint64(data[i*WordSize:]))
	}
	return words, err
}

// CString reads a C string of up to 4 KB.
func (r Reader) CString(a Address) (string, error) {
	const limit, chunk = 4096, 64
	var text []byte
	for at := a; len(text) < limit; {
		// An aligned chunk never crosses into a page that the string does not reach.
		data, err := r.Bytes(at, int(chunk-at%chunk))
		if err != nil {
			return "", err
		}
		before, _, ended := bytes.Cut(data, []byte{0})
		text = append(text, before...)
		if ended {
			return string(text), nil
		}
		at += Address(len(data))
	}
	return "", fmt.Errorf("the string at %#x has no end", a)
}

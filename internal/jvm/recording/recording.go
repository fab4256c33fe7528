// Package recording keeps the symbols and the memory that planning read from a JVM, so that tests
// can plan for that JVM again without running it.
package recording

import (
	"encoding/gob"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/heaptap/heaptap/symbols"
)

// BlockSize is the unit of recorded memory. It divides a page, so a block is readable whole or not at all.
const BlockSize = 64

// Block is an aligned piece of memory.
type Block [BlockSize]byte

// Recording stands in for a JVM's symbols and memory.
type Recording struct {
	Name    string // such as the collector
	Outcome string // what planning made of the real JVM
	Symbols map[string]symbols.Symbol
	Memory  map[int64]*Block

	// While recording, whatever is not known yet comes from here.
	resolver symbols.Resolver
	memory   io.ReaderAt
}

// Start returns a recording that fills itself from a JVM as it is used.
func Start(resolver symbols.Resolver, memory io.ReaderAt) *Recording {
	return &Recording{Symbols: map[string]symbols.Symbol{}, Memory: map[int64]*Block{}, resolver: resolver, memory: memory}
}

// Finish notes the outcome, and lets go of the JVM.
func (r *Recording) Finish(outcome string) { r.Outcome, r.resolver, r.memory = outcome, nil, nil }

// Lookup implements symbols.Resolver.
func (r *Recording) Lookup(name string) (symbols.Symbol, bool) {
	symbol, ok := r.Symbols[name]
	if !ok && r.resolver != nil {
		if symbol, ok = r.resolver.Lookup(name); ok {
			r.Symbols[name] = symbol
		}
	}
	return symbol, ok
}

// ReadAt implements io.ReaderAt, with addresses as offsets.
func (r *Recording) ReadAt(p []byte, address int64) (n int, err error) {
	for n < len(p) {
		at := address + int64(n)
		block, err := r.block(at &^ (BlockSize - 1))
		if err != nil {
			return n, err
		}
		n += copy(p[n:], block[at&(BlockSize-1):])
	}
	return n, nil
}

func (r *Recording) block(address int64) (*Block, error) {
	if block, ok := r.Memory[address]; ok {
		return block, nil
	}
	if r.memory == nil {
		return nil, fmt.Errorf("nothing was recorded at %#x", address)
	}
	block := new(Block)
	if _, err := r.memory.ReadAt(block[:], address); err != nil {
		return nil, err
	}
	r.Memory[address] = block
	return block, nil
}

// Addresses lists the recorded blocks in order.
func (r *Recording) Addresses() []int64 { return slices.Sorted(maps.Keys(r.Memory)) }

// stored is a recording in a file. Neighbouring blocks stand together, which compresses well.
type stored struct {
	Name, Outcome string
	Symbols       map[string]symbols.Symbol
	Steps         []int64 // from each block's address to the next
	Data          []byte
}

// Write stores recordings in one file.
func Write(w io.Writer, recordings []*Recording) error {
	var all []stored
	for _, r := range recordings {
		s, previous := stored{Name: r.Name, Outcome: r.Outcome, Symbols: r.Symbols}, int64(0)
		for _, address := range r.Addresses() {
			s.Steps, s.Data = append(s.Steps, address-previous), append(s.Data, r.Memory[address][:]...)
			previous = address
		}
		all = append(all, s)
	}
	compressed, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	if err != nil {
		return err
	}
	if err := gob.NewEncoder(compressed).Encode(all); err != nil {
		return err
	}
	return compressed.Close()
}

// Read loads the recordings in a file.
func Read(path string) ([]*Recording, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	compressed, err := zstd.NewReader(file)
	if err != nil {
		return nil, err
	}
	defer compressed.Close()
	var all []stored
	if err := gob.NewDecoder(compressed).Decode(&all); err != nil {
		return nil, fmt.Errorf("%s is not a recording: %w", path, err)
	}
	var recordings []*Recording
	for _, s := range all {
		if len(s.Data) != len(s.Steps)*BlockSize {
			return nil, fmt.Errorf("%s is damaged; record it again", path)
		}
		r, address := &Recording{Name: s.Name, Outcome: s.Outcome, Symbols: s.Symbols, Memory: map[int64]*Block{}}, int64(0)
		for i, step := range s.Steps {
			address += step
			r.Memory[address] = (*Block)(s.Data[i*BlockSize:])
		}
		recordings = append(recordings, r)
	}
	return recordings, nil
}

package sites

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/probe/queue"
	"github.com/heaptap/heaptap/internal/javaname"
)

// Classes come and go, so the caches start again at these sizes.
const maxMethods, maxTexts = 1 << 14, 1 << 12

// entrySize is that of a frame and of a line in a record's table.
const entrySize = 16

// names turns a record into text. A site is known by its text, so a class that is loaded again
// adds to the same site.
type names struct {
	seed maphash.Seed
	// Samples that are on their way may still use the methods that were forgotten last.
	methods, older   map[uint64]*method
	forgetMethods    func()
	classes, threads texts
	stack            []string
}

type text struct {
	text string
	hash uint64
}

type texts map[string]text

type method struct {
	jvmti.MethodSource
	frames []frame
}

type frame struct {
	location int64
	text
}

func newNames(forgetMethods func()) *names {
	return &names{seed: maphash.MakeSeed(), methods: map[uint64]*method{}, forgetMethods: forgetMethods, classes: texts{}, threads: texts{}}
}

func (n *names) text(s string) text { return text{s, maphash.String(n.seed, s)} }

func (n *names) cached(cache texts, raw []byte, convert func([]byte) string) text {
	found, ok := cache[string(raw)]
	if !ok {
		if len(cache) >= maxTexts {
			clear(cache)
		}
		found = n.text(convert(raw))
		cache[string(raw)] = found
	}
	return found
}

func (n *names) define(r *queue.Record) {
	if len(n.methods) >= maxMethods {
		n.methods, n.older = map[uint64]*method{}, n.methods
		n.forgetMethods()
	}
	source := jvmti.MethodSource{
		Class: queue.ClassName(r.Class),
		Name:  javaname.DecodeModifiedUTF8(string(r.Name)),
		File:  javaname.DecodeModifiedUTF8(string(r.File)),
		Lines: make([]jvmti.Line, 0, len(r.Table)/entrySize),
	}
	for entry := range slices.Chunk(r.Table, entrySize) {
		source.Lines = append(source.Lines, jvmti.Line{Start: int64(binary.NativeEndian.Uint64(entry)), Number: int32(binary.NativeEndian.Uint32(entry[8:]))})
	}
	n.methods[r.ID] = &method{MethodSource: source}
}

func (n *names) frame(id uint64, location int64) text {
	m, ok := n.methods[id]
	if !ok {
		if m, ok = n.older[id]; !ok {
			return n.text("(unknown)")
		}
		n.methods[id] = m
	}
	for _, f := range m.frames {
		if f.location == location {
			return f.text
		}
	}
	described := n.text(m.Describe(location))
	m.frames = append(m.frames, frame{location, described})
	return described
}

// resolve returns a Begin's site. The next call overwrites the stack.
func (n *names) resolve(r *queue.Record) (key uint64, class, thread string, stack []string) {
	className, pattern := n.cached(n.classes, r.Class, queue.ClassName), n.cached(n.threads, r.Name, queue.ThreadPattern)
	key = n.chain(className.hash, pattern.hash)
	n.stack = n.stack[:0]
	for entry := range slices.Chunk(r.Table, entrySize) {
		f := n.frame(binary.NativeEndian.Uint64(entry), int64(binary.NativeEndian.Uint64(entry[8:])))
		key, n.stack = n.chain(key, f.hash), append(n.stack, f.text)
	}
	return key, className.text, pattern.text, n.stack
}

func (n *names) chain(a, b uint64) uint64 { return maphash.Comparable(n.seed, [2]uint64{a, b}) }

// classKey returns the key of the row that a class's small sites are folded into.
func (n *names) classKey(class string) uint64 { return n.text(class).hash }

package census

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/jvm/recording"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/jvmversion"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
	"github.com/heaptap/heaptap/vmvars"
)

// fakeHeap is classes and objects, laid out as a recording of JDK 25 says, and a decoder for its passes.
type fakeHeap struct {
	t       *testing.T
	q       *vmvars.Query
	next    mem.Address
	live    []oop.Object
	passes  uint64
	decoder Decoder
}

const fakeHeader = 2 * mem.WordSize

func newFakeHeap(t *testing.T, refs snapshot.RefsMode) *fakeHeap {
	jvms, err := recording.Read("../../../testdata/recordings/jdk25.rec")
	if err != nil {
		t.Fatal(err)
	}
	// ZGC's references are not compressed, so the objects can be anywhere.
	jvm := jvms[slices.IndexFunc(jvms, func(r *recording.Recording) bool { return r.Name == "ZGC" })]
	vm, err := vmvars.Load(jvm, jvm)
	if err != nil {
		t.Fatal(err)
	}
	const size = 64 << 20
	start := mem.Map(size)
	h := &fakeHeap{t: t, q: vm.Query(), next: start}
	layout := oop.ReadLayout(h.q, jvmversion.Version{Feature: 25})
	layout.KlassMask = math.MaxUint
	oop.Use(layout)
	SetRefs(refs)
	runtime.LockOSThread() // a worker's counters belong to a thread
	t.Cleanup(func() {
		Release()
		mem.Unmap(start, size)
		runtime.UnlockOSThread()
		if err := h.q.Err(); err != nil {
			t.Error(err)
		}
	})
	return h
}

func (h *fakeHeap) allocate(size mem.Address) mem.Address {
	h.next += padded(size)
	return h.next - padded(size)
}

func put(at mem.Address, data []byte) {
	for i, b := range data {
		*mem.Index[byte](at, mem.Address(i)) = b
	}
}

func (h *fakeHeap) symbol(text string) mem.Address {
	body := h.q.Field("Symbol::_body")
	symbol := h.allocate(body + mem.Address(len(text)))
	*mem.At[uint16](symbol + h.q.Field("Symbol::_length")) = uint16(len(text))
	put(symbol+body, []byte(text))
	return symbol
}

// class defines a class of the bootstrap loader with one field, of type Object.
func (h *fakeHeap) class(name, field string) oop.Klass {
	q := h.q
	klass := h.allocate(q.Size("InstanceKlass") + mem.WordSize)
	*mem.At[uint32](klass + q.Field("Klass::_layout_helper")) = fakeHeader + mem.WordSize
	(klass + q.Field("Klass::_name")).Publish(h.symbol(name))
	(klass + q.Field("Klass::_class_loader_data")).Publish(h.allocate(q.Field("ClassLoaderData::_class_loader") + mem.WordSize))
	*mem.At[uint32](klass + q.Field("InstanceKlass::_nonstatic_oop_map_size")) = 1
	*mem.At[[2]uint32](klass + q.Size("InstanceKlass")) = [2]uint32{fakeHeader, 1}

	constants := h.allocate(q.Size("ConstantPool") + 2*mem.WordSize)
	*mem.At[[2]mem.Address](constants + q.Size("ConstantPool")) = [2]mem.Address{h.symbol(field), h.symbol("Ljava/lang/Object;")}
	(klass + q.Field("InstanceKlass::_constants")).Publish(constants)
	// Each number is stored plus one: the counts of fields, then the name, type, offset and two sets of flags.
	stream := []byte{2, 1, 1, 2, fakeHeader + 1, 1, 1}
	fields := h.allocate(q.Field("Array<u1>::_data") + mem.Address(len(stream)))
	put(fields+q.Field("Array<u1>::_data"), stream)
	(klass + q.Field("InstanceKlass::_fieldinfo_stream")).Publish(fields)
	return oop.Klass(klass)
}

// add makes live objects of a class, whose field refers to a target, and returns the last.
func (h *fakeHeap) add(count int, klass oop.Klass, target oop.Object) oop.Object {
	for range count {
		o := h.allocate(fakeHeader + mem.WordSize)
		*mem.At[[3]uintptr](o) = [3]uintptr{1: uintptr(klass.Key()), 2: uintptr(target)}
		h.live = append(h.live, oop.Object(o))
	}
	return h.live[len(h.live)-1]
}

// pass shows the live objects to the census, as the engine would.
func (h *fakeHeap) pass(complete bool) {
	h.passes++
	v := Visitor()
	v.Begin(&hook.Pass{Number: h.passes})
	for _, o := range h.live {
		v.Object(&hook.Worker{}, o)
	}
	for done := !complete; !done; {
		done = v.Finish()
	}
	v.End(complete)
}

func (h *fakeHeap) snapshot() *snapshot.Snapshot {
	h.t.Helper()
	h.pass(true)
	s := new(snapshot.Snapshot)
	if !h.decoder.Decode(h.passes, s) {
		h.t.Fatal("the pass left no message")
	}
	return s
}

package tracer

import (
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/vmvars"
)

// rootFunctions is HotSpot's own iterators over its roots.
type rootFunctions struct {
	jniGlobals, jniStorage       mem.Address
	strongLoaders, loaderData    mem.Address
	klassClosure                 bool
	bootLoaderData               oop.LoaderData
	functions                    [8]mem.Address // up to JDK 11
	details                      [8]string
	storages, storageCount, name mem.Address // from JDK 17
}

func locateRoots(q *vmvars.Query, functions []vmRoot, klassClosure bool) rootFunctions {
	r := rootFunctions{
		jniGlobals:     q.Symbol("JNIHandles::oops_do"),
		strongLoaders:  q.Symbol("ClassLoaderDataGraph::always_strong_cld_do"),
		loaderData:     q.Symbol("ClassLoaderData::oops_do"),
		klassClosure:   klassClosure,
		bootLoaderData: oop.LoaderData(q.Word(q.Symbol("ClassLoaderData::_the_null_class_loader_data"))),
	}
	for i, root := range functions {
		r.functions[i], r.details[i] = q.Symbol(root.function), root.detail
	}
	if len(functions) > 0 {
		return r
	}
	r.storages, r.name = q.Symbol("OopStorageSet::_storages"), q.Symbol("OopStorage::name")
	r.storageCount = q.Int(q.Symbol(
		"OopStorageSet::create_strong(char const*, MemTag)::registered_strong",
		"OopStorageSet::create_strong(char const*, MEMFLAGS)::registered_strong"))
	r.jniStorage = q.Word(q.Symbol("JNIHandles::_global_handles"))
	firstBlock := q.Word(q.Word(r.jniStorage+storageBlocks) + blockPointers)
	q.Check(q.Word(firstBlock+blockOwner) == r.jniStorage, "OopStorage is not laid out as expected")
	return r
}

// OopStorage's iterators are templates, so its layout is spelled out here, and checked above.
const (
	storageBlocks = 8 // an array, with its count and then its pointers
	blockCount    = 8
	blockPointers = 24
	blockSlots    = 64 // a free one is null
	blockOwner    = (blockSlots + 1) * mem.WordSize
)

// sink is what becomes of the references that a closure is given.
type sink uint8

const (
	toRoots sink = iota
	toStackRoots
	toTail
	toTailWithNulls
	toTailFromChunk
)

// rootGroup is what a run of roots in the catalog stream has in common.
type rootGroup uint8

const (
	vmRoots rootGroup = iota
	jniRoots
	loaderRoots // of the bootstrap loader, and of hidden classes that are being defined
)

// loadSlot loads a full-width reference. Those on a stack have no color.
//
//go:nosplit
func (t *tracing) loadSlot(slot mem.Address) mem.Address {
	switch {
	case t.sink == toStackRoots:
		return slot.Word()
	case t.sink == toTailFromChunk && jvm.references.chunkBarrier != 0:
		return mem.Call(jvm.references.chunkBarrier, t.tailOwner(), slot, 0)
	}
	return jvm.references.handle(slot)
}

// tailOwner returns the special object that is being written.
//
//go:nosplit
func (t *tracing) tailOwner() mem.Address { return t.worker(0).output.previous }

var receiveIndirect = runtimefree.Indirect((*tracing).receive)

// receive marks an object, and records it as the sink says. The slot is where the reference was, or 0.
//
//go:nosplit
func (t *tracing) receive(object, slot mem.Address) {
	w := t.worker(0)
	// HotSpot keeps markers that are no objects in some slots, such as deleted JNI locals.
	if object-t.marks.start >= t.marks.size || object == t.omitted {
		if t.sink == toTailWithNulls {
			w.output.records.add(graph.Null)
			w.output.packIfFull(t)
		}
		return
	}
	w.reach(t, object)
	switch t.sink {
	case toRoots:
		t.catalog.addRecord(t, rootRecord, uint64(addressOf(object)), uint64(oneIf(t.classes.of(object).kind == mirror)))
	case toStackRoots:
		t.catalog.addRecord(t, stackSlotRecord, uint64(addressOf(object)), uint64(slot))
	default:
		w.output.records.add(distance(t.tailFrom, object))
		w.output.packIfFull(t)
		t.tailFrom = object
	}
}

//go:nosplit
func (t *tracing) beginRoots(group rootGroup, detail string) {
	t.sink = toRoots
	t.catalog.addRecord(t, groupRecord, uint64(group), 0)
	t.catalog.addText(t, detail)
}

var markRootsIndirect = runtimefree.Indirect((*tracing).markRoots)

// markRoots pushes every root, and lists it in the catalog.
//
//go:nosplit
func (t *tracing) markRoots() {
	r, slots := &jvm.roots, t.slotClosure.as(visitSlot, 0)
	t.omitOwnThread()
	t.beginRoots(loaderRoots, "")
	mem.Call(r.strongLoaders, t.loaderClosure.as(visitLoaderData, 0), 0, 0)
	t.beginRoots(jniRoots, "")
	mem.Call(r.jniGlobals, slots, 0, 0)
	for i := range len(r.functions) {
		if r.functions[i] != 0 {
			t.beginRoots(vmRoots, r.details[i])
			mem.Call(r.functions[i], slots, 0, 0)
		}
	}
	for i := range r.storageCount {
		if storage := *mem.Index[mem.Address](r.storages, i); storage != r.jniStorage {
			t.beginRoots(vmRoots, mem.Call(r.name, storage, 0, 0).CText())
			t.visitStorage(storage)
		}
	}
	visitThreadsIndirect(t)
}

//go:nosplit
func (t *tracing) visitStorage(storage mem.Address) {
	blocks := (storage + storageBlocks).Word()
	for i := range (blocks + blockCount).Word() {
		block := *mem.Index[mem.Address](blocks+blockPointers, i)
		for slot := range mem.Address(blockSlots) {
			receiveIndirect(t, jvm.references.handle(block+slot*mem.WordSize), 0)
		}
	}
}

// visitLoaderData gives the sink what a loader keeps alive: its classes, their constants, and the
// loaders that they depend on. It claims nothing, since a collector may be using the claims.
//
//go:nosplit
func (t *tracing) visitLoaderData(data oop.LoaderData) {
	var klasses mem.Address
	if jvm.roots.klassClosure {
		klasses = t.klassClosure.as(visitKlass, 0)
	}
	if data != 0 {
		mem.Call5(jvm.roots.loaderData, mem.Address(data), t.slotClosure.as(visitSlot, 0), klasses, 0, 0)
	}
}

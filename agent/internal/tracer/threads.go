package tracer

import (
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/vmvars"
)

// stackFunctions is how HotSpot lists its threads and walks their stacks.
type stackFunctions struct {
	first, next         mem.Address // up to JDK 11, a linked list
	list, length, array mem.Address // and later a ThreadsList

	object, lastSP, stackBase mem.Address // offsets in a JavaThread
	size                      mem.Address
	objectInHandle            bool
	name                      oop.Offset // in a java.lang.Thread

	visit, finishBarriers, evaluate mem.Address
	newStream, frameSize, newVFrame mem.Address
	interpreted, compiled           vframeClass
	sender                          mem.Address // of any other vframe
	valueCount, values              mem.Address // offsets in a GrowableArray

	methods methodLayout
}

// vframeClass is one kind of Java frame. A compiled one may have been inlined.
type vframeClass struct{ vtable, sender, method, bci, locals mem.Address }

type methodLayout struct {
	constant, flags, pool, name, holder mem.Address
	file                                mem.Address
	fileInPool                          bool
	line                                mem.Address // a function
}

func locateStacks(q *vmvars.Query) stackFunctions {
	vframe := func(class, sender string) vframeClass {
		return vframeClass{
			q.Vtable(class), q.Symbol(sender + "::sender"),
			q.Symbol(class + "::method"), q.Symbol(class + "::bci"), q.Symbol(class + "::locals"),
		}
	}
	s := stackFunctions{
		size:      q.Size("JavaThread"),
		object:    q.Field("JavaThread::_threadObj"),
		lastSP:    q.Field("JavaThread::_anchor") + q.Field("JavaFrameAnchor::_last_Java_sp"),
		stackBase: q.Field("JavaThread::_stack_base"),
		name:      q.Int(q.Symbol("java_lang_Thread::_name_offset")),

		visit:          q.Symbol("JavaThread::oops_do", "Thread::oops_do"),
		finishBarriers: optionalSymbol(q, "StackWatermarkSet::finish_processing"),
		evaluate:       q.Symbol("VM_Operation::evaluate"),
		newStream:      q.Symbol("StackFrameStream::StackFrameStream"),
		frameSize:      q.Size("frame"),
		newVFrame:      q.Symbol("vframe::new_vframe(frame const*, RegisterMap const*, JavaThread*)"),
		interpreted:    vframe("interpretedVFrame", "vframe"),
		compiled:       vframe("compiledVFrame", "compiledVFrame"),
		sender:         q.Symbol("vframe::sender"),
		valueCount:     q.Field("GrowableArrayBase::_len", "GenericGrowableArray::_len"),
		values:         q.Field("GrowableArray<int>::_data"),
		methods: methodLayout{
			constant: q.Field("Method::_constMethod"), flags: q.Field("Method::_access_flags"),
			pool: q.Field("ConstMethod::_constants"), name: q.Field("ConstMethod::_name_index"),
			holder:     q.Field("ConstantPool::_pool_holder"),
			file:       q.Field("ConstantPool::_source_file_name_index", "InstanceKlass::_source_file_name_index"),
			fileInPool: q.Has("ConstantPool::_source_file_name_index"),
			line:       q.Symbol("Method::line_number_from_bci"),
		},
	}
	if q.Has("Threads::_thread_list") {
		s.first, s.next = q.Field("Threads::_thread_list"), q.Field("JavaThread::_next")
		return s
	}
	s.list, s.length, s.array = q.Field("ThreadsSMRSupport::_java_thread_list"), q.Field("ThreadsList::_length"), q.Field("ThreadsList::_threads")
	s.objectInHandle = true
	return s
}

// threadCursor steps through the JavaThreads.
type threadCursor struct{ thread, index mem.Address }

//go:nosplit
func (c *threadCursor) next() bool {
	switch s := &jvm.stacks; {
	case s.first != 0 && c.index == 0:
		c.thread = s.first.Word()
	case s.first != 0:
		c.thread = (c.thread + s.next).Word()
	case c.index < mem.Address((s.list.Word() + s.length).U32()):
		c.thread = *mem.Index[mem.Address]((s.list.Word() + s.array).Word(), c.index)
	default:
		c.thread = 0
	}
	c.index++
	return c.thread != 0
}

//go:nosplit
func threadObject(thread mem.Address) mem.Address {
	slot := thread + jvm.stacks.object
	if jvm.stacks.objectInHandle {
		slot = slot.Word()
	}
	return jvm.references.handle(slot)
}

// isOwnThread reports whether the agent attached a thread for this capture. Its JNIEnv lies inside it.
//
//go:nosplit
func (t *tracing) isOwnThread(thread mem.Address) bool { return t.ownJNIEnv-thread < jvm.stacks.size }

// omitOwnThread marks that thread's object without pushing it, so that nothing is reached through it.
//
//go:nosplit
func (t *tracing) omitOwnThread() {
	for c := (threadCursor{}); c.next(); {
		if t.isOwnThread(c.thread) {
			if object := threadObject(c.thread); object-t.marks.start < t.marks.size {
				t.marks.claim(object-t.marks.start, false, false)
				t.omitted = object
			}
		}
	}
}

var visitThreadsIndirect = runtimefree.Indirect((*tracing).visitThreads)

//go:nosplit
func (t *tracing) visitThreads() {
	for c := (threadCursor{}); c.next() && !t.hasStopped(); {
		if !t.isOwnThread(c.thread) {
			t.visitThread(c.thread)
		}
	}
}

// visitThread lists a thread's frames with their local variables, and then every reference that a
// collector would find in the thread, which also covers operands, monitors and JNI locals.
//
//go:nosplit
func (t *tracing) visitThread(thread mem.Address) {
	s := &jvm.stacks
	if s.finishBarriers != 0 {
		mem.Call(s.finishBarriers, thread, 0, 0) // ZGC and Shenandoah update a stack lazily
	}
	object := threadObject(thread)
	t.worker(0).reach(t, object)
	t.catalog.addRecord(t, threadRecord, uint64(addressOf(object)), uint64((thread + s.stackBase).Word()))
	var name mem.Address
	if object != 0 {
		name = jvm.references.field(object + s.name)
	}
	addStringIndirect(t, name)

	t.sink = toStackRoots
	if (thread + s.lastSP).Word() != 0 {
		// A vframe takes kilobytes of HotSpot's resource area, which evaluate frees when its operation ends.
		mem.Call(s.evaluate, t.frameClosure.as(walkFrames, thread), 0, 0)
	}
	mem.Call5(s.visit, thread, t.slotClosure.as(visitSlot, 0), 0, 0, 0)
}

//go:nosplit
func (t *tracing) walkFrames(thread mem.Address) {
	const updateRegisters, processFrames = 1, 1
	s, stream := &jvm.stacks, mem.Of(&t.frameStream)
	mem.Call5(s.newStream, stream, thread, updateRegisters, processFrames, 0)
	for vframe := mem.Call(s.newVFrame, stream, stream+s.frameSize, thread); vframe != 0 && t.isRunning(); {
		sender := s.sender
		switch vframe.Word() {
		case s.interpreted.vtable:
			visitFrameIndirect(t, vframe, &s.interpreted)
		case s.compiled.vtable:
			visitFrameIndirect(t, vframe, &s.compiled)
			sender = s.compiled.sender
		}
		vframe = mem.Call(sender, vframe, 0, 0)
	}
}

var visitFrameIndirect = runtimefree.Indirect((*tracing).visitFrame)

//go:nosplit
func (t *tracing) visitFrame(vframe mem.Address, class *vframeClass) {
	const accessNative = 0x100
	l := &jvm.stacks.methods
	method := mem.Call(class.method, vframe, 0, 0)
	holder := describeMethodIndirect(t, method)
	isNative := (method+l.flags).U16()&accessNative != 0
	var line int32
	if !isNative {
		line = int32(mem.Call(l.line, method, mem.Call(class.bci, vframe, 0, 0), 0))
	}
	// A vframe starts with its frame, and that with its stack pointer.
	t.catalog.addRecord(t, frameRecord, uint64(method), uint64((vframe + mem.WordSize).Word()))
	t.catalog.add(uint64(max(line, 0)))
	if !isNative {
		t.visitLocals(mem.Call(class.locals, vframe, 0, 0))
	}
	// Running code keeps its class loaded.
	if holder.LoaderData() != jvm.roots.bootLoaderData {
		receiveIndirect(t, jvm.references.handle(holder.MirrorSlot()), 0)
	}
}

// visitLocals reads a StackValueCollection: a GrowableArray of StackValues, each a type, an integer and a Handle.
//
//go:nosplit
func (t *tracing) visitLocals(collection mem.Address) {
	const objectType, handleOffset = 12, 2 * mem.WordSize
	s, array := &jvm.stacks, collection.Word()
	for i := range mem.Address((array + s.valueCount).U32()) {
		value := *mem.Index[mem.Address]((array + s.values).Word(), i)
		if handle := (value + handleOffset).Word(); value.U8() == objectType && handle != 0 {
			receiveIndirect(t, handle.Word(), 0)
		}
	}
}

var describeMethodIndirect = runtimefree.Indirect((*tracing).describeMethod)

// describeMethod returns a method's class, and puts its names in the catalog unless they lately were.
//
//go:nosplit
func (t *tracing) describeMethod(method mem.Address) oop.Klass {
	l := &jvm.stacks.methods
	constant := (method + l.constant).Word()
	pool := (constant + l.pool).Word()
	holder := (pool + l.holder).Word()
	recent := &t.recentMethods[method/mem.WordSize%mem.Address(len(t.recentMethods))]
	if *recent == method {
		return oop.Klass(holder)
	}
	*recent = method
	t.catalog.addRecord(t, methodRecord, uint64(method), 0)
	t.catalog.addText(t, oop.Klass(holder).Name())
	t.catalog.addText(t, oop.ConstantPool(pool).Text(uint32((constant + l.name).U16())))
	file, owner := "", holder
	if l.fileInPool {
		owner = pool
	}
	if index := (owner + l.file).U16(); index != 0 {
		// After a redefinition the class's index is one of its newest pool, and the method's pool may be older.
		if !l.fileInPool {
			pool = mem.Address(oop.Klass(holder).ConstantPool())
		}
		file = oop.ConstantPool(pool).Text(uint32(index))
	}
	t.catalog.addText(t, file)
	return oop.Klass(holder)
}

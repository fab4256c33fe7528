package calls

import (
	"errors"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/classfile"
)

// The counting class is in java.lang, because every module reads that package, and even a loader
// that delegates nothing else must delegate it.
const counterClass, counterMethod = "java/lang/HeaptapCalls", "count"

// Each method has a slot in each stripe. A thread's id picks its stripe, so that threads seldom share a cache line.
const (
	stripes     = 64
	stripeShift = 15
	counterSize = 8
	maxSlots    = 1 << stripeShift / counterSize
)

// counters is outside the Java heap, so a snapshot reads it without a JVM thread. It is never
// freed, since edited code may run at any later time.
var counters atomic.Pointer[[stripes][maxSlots]atomic.Uint64]

func total(slot int) (calls uint64) {
	all := counters.Load()
	for i := range all {
		calls += all[i][slot].Load()
	}
	return calls
}

// defineCounterClass does so once in a JVM's life, and initializes it.
func defineCounterClass(t *jvmti.Thread) error {
	class, err := t.FindClass(counterClass)
	if err != nil {
		counters.CompareAndSwap(nil, new([stripes][maxSlots]atomic.Uint64))
		unsafeClass := "sun/misc/Unsafe"
		if t.OffersVersion(9) {
			unsafeClass = "jdk/internal/misc/Unsafe"
		}
		class, err = t.DefineBootClass(newCounterClass(unsafeClass, uintptr(unsafe.Pointer(counters.Load()))))
	}
	if err == nil {
		_, err = t.GetStaticMethodID(class, counterMethod, "(I)V")
	}
	return err
}

// newCounterClass assembles this:
//
//	private static final Unsafe UNSAFE = Unsafe.getUnsafe();
//	private static final long TID = UNSAFE.objectFieldOffset(Thread.class.getDeclaredField("tid"));
//
//	public static void count(int offset) {
//		int stripe = (int) UNSAFE.getLong(Thread.currentThread(), TID) & (stripes - 1);
//		UNSAFE.getAndAddLong(null, (stripe << stripeShift) + (offset & mask) + address, 1);
//	}
func newCounterClass(unsafeClass string, address uintptr) *classfile.Class {
	const constant = classfile.Private | classfile.Static | classfile.Final
	op := classfile.Instruction
	c := classfile.New(classfile.Public, counterClass)
	theUnsafe := c.AddField(constant, "UNSAFE", "L"+unsafeClass+";")
	tid := c.AddField(constant, "TID", "J")
	c.AddMethod(classfile.Static, "<clinit>", "()V",
		op(classfile.InvokeStatic, c.Method(unsafeClass, "getUnsafe", "()L"+unsafeClass+";")),
		op(classfile.PutStatic, theUnsafe),
		op(classfile.GetStatic, theUnsafe),
		op(classfile.LdcW, c.Class("java/lang/Thread")),
		op(classfile.LdcW, c.Literal("tid")),
		op(classfile.InvokeVirtual, c.Method("java/lang/Class", "getDeclaredField", "(Ljava/lang/String;)Ljava/lang/reflect/Field;")),
		op(classfile.InvokeVirtual, c.Method(unsafeClass, "objectFieldOffset", "(Ljava/lang/reflect/Field;)J")),
		op(classfile.PutStatic, tid),
		op(classfile.Return))
	c.AddMethod(classfile.Public|classfile.Static, counterMethod, "(I)V",
		op(classfile.GetStatic, theUnsafe),
		op(classfile.AConstNull),
		op(classfile.GetStatic, theUnsafe),
		op(classfile.InvokeStatic, c.Method("java/lang/Thread", "currentThread", "()Ljava/lang/Thread;")),
		op(classfile.GetStatic, tid),
		op(classfile.InvokeVirtual, c.Method(unsafeClass, "getLong", "(Ljava/lang/Object;J)J")),
		op(classfile.L2I),
		op(classfile.SIPush, stripes-1), op(classfile.IAnd),
		op(classfile.SIPush, stripeShift), op(classfile.IShl),
		// The class is public, so no argument may lead outside the counters.
		op(classfile.ILoad0), op(classfile.SIPush, (maxSlots-1)*counterSize), op(classfile.IAnd),
		op(classfile.IAdd), op(classfile.I2L),
		op(classfile.Ldc2W, c.Long(uint64(address))), op(classfile.LAdd),
		op(classfile.LConst1),
		op(classfile.InvokeVirtual, c.Method(unsafeClass, "getAndAddLong", "(Ljava/lang/Object;JJ)J")),
		op(classfile.Pop2),
		op(classfile.Return))
	return c
}

// checkLoader asks a loader for the counting class now, where a refusal does the application no harm.
func checkLoader(t *jvmti.Thread, loader jvmti.Object) error {
	if loader == 0 {
		return nil
	}
	name := strings.ReplaceAll(counterClass, "/", ".")
	err := t.LoadClass(name, loader)
	if errors.Is(err, jvmti.ErrException) {
		return errors.New("one of its class loaders refuses " + name)
	}
	return err
}

package deadlock

// #include "waiting.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/internal/javaname"
)

// threadReader reads what threads wait for. Nothing in it needs a safepoint. It lasts as long as the JVM.
type threadReader struct {
	fields C.heaptap_thread_fields

	getThreadInfo uintptr
	infoClass     jvmti.Object
	// The fields of a ThreadInfo.
	threadName, lockName, lockOwner, blockedCount, waitedCount jvmti.Field
}

func newThreadReader(t *jvmti.Thread) (*threadReader, error) {
	var failures []error
	class := func(name string) jvmti.Object {
		found, err := t.FindClass(name)
		failures = append(failures, err)
		return found
	}
	field := func(class jvmti.Object, name, signature string) jvmti.Field {
		if class == 0 {
			return 0
		}
		id, err := t.GetFieldID(class, name, signature)
		failures = append(failures, err)
		return id
	}

	info, err := t.FindClass("java/lang/management/ThreadInfo")
	if err != nil {
		return nil, errors.New("it needs the module java.management; add that to the runtime, or to --add-modules")
	}
	getThreadInfo, err := hotspot.ManagementFunction(t, "libmanagement.so", "Java_sun_management_ThreadImpl_getThreadInfo1")
	if err != nil {
		return nil, err
	}
	thread := class("java/lang/Thread")
	synchronizer := class("java/util/concurrent/locks/AbstractOwnableSynchronizer")
	r := &threadReader{
		getThreadInfo: getThreadInfo,
		threadName:    field(info, "threadName", "Ljava/lang/String;"),
		lockName:      field(info, "lockName", "Ljava/lang/String;"),
		lockOwner:     field(info, "lockOwnerId", "J"),
		blockedCount:  field(info, "blockedCount", "J"),
		waitedCount:   field(info, "waitedCount", "J"),
	}
	r.fields.id = C.uintptr_t(field(thread, "tid", "J"))
	r.fields.park_blocker = C.uintptr_t(field(thread, "parkBlocker", "Ljava/lang/Object;"))
	r.fields.owner = C.uintptr_t(field(synchronizer, "exclusiveOwnerThread", "Ljava/lang/Thread;"))
	hasStatus := thread
	if t.OffersVersion(19) {
		r.fields.holder = C.uintptr_t(field(thread, "holder", "Ljava/lang/Thread$FieldHolder;"))
		hasStatus = class("java/lang/Thread$FieldHolder")
	}
	r.fields.status = C.uintptr_t(field(hasStatus, "threadStatus", "I"))
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	if r.infoClass, err = t.NewGlobalRef(info); err != nil {
		return nil, err
	}
	if synchronizer, err = t.NewGlobalRef(synchronizer); err != nil {
		return nil, err
	}
	r.fields.synchronizer = C.uintptr_t(synchronizer)
	// The first ThreadInfo loads classes, which is better done before any thread is stuck.
	const firstThread = 1
	_, err = r.describe(t, []int64{firstThread})
	return r, err
}

// waiting returns the ids of the threads that wait for a lock. It allocates nothing on the Java heap.
func (r *threadReader) waiting(t *jvmti.Thread) ([]int64, error) {
	threads, err := t.GetAllThreads()
	if err != nil || len(threads) == 0 {
		return nil, err
	}
	ids := make([]int64, len(threads))
	found, err := t.Call(uintptr(C.heaptap_find_waiting), uintptr(t.JNIEnv()), uintptr(unsafe.Pointer(&r.fields)),
		uintptr(unsafe.Pointer(&threads[0])), uintptr(len(threads)), uintptr(unsafe.Pointer(&ids[0])))
	return ids[:found], err
}

// describe is ThreadMXBean.getThreadInfo without stacks. It leaves out the threads that have ended.
func (r *threadReader) describe(t *jvmti.Thread, ids []int64) (map[int64]wait, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	idArray, err := t.NewLongArrayOf(ids)
	if err != nil {
		return nil, err
	}
	infos, err := t.NewObjectArray(len(ids), r.infoClass, 0)
	if err != nil {
		return nil, err
	}
	const noFrames = 0
	if _, err := t.CallNative(r.getThreadInfo, 0, idArray, noFrames, infos); err != nil {
		return nil, err
	}
	waits := map[int64]wait{}
	for i, id := range ids {
		info, err := t.GetObjectArrayElement(infos, i)
		if errors.Is(err, jvmti.ErrNull) {
			continue
		} else if err != nil {
			return nil, err
		}
		if waits[id], err = r.read(t, info); err != nil {
			return nil, err
		}
	}
	return waits, nil
}

func (r *threadReader) read(t *jvmti.Thread, info jvmti.Object) (wait, error) {
	thread, threadErr := t.GetStringField(info, r.threadName)
	lock, lockErr := t.GetStringField(info, r.lockName)
	owner, ownerErr := t.GetLongField(info, r.lockOwner)
	blocked, blockedErr := t.GetLongField(info, r.blockedCount)
	waited, waitedErr := t.GetLongField(info, r.waitedCount)
	w := wait{thread: javaname.DecodeModifiedUTF8(thread), lock: javaname.DecodeModifiedUTF8(lock), owner: owner, serial: blocked + waited}
	return w, errors.Join(threadErr, lockErr, ownerErr, blockedErr, waitedErr)
}

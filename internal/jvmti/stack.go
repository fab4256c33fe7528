package jvmti

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/heaptap/heaptap/snapshot"
)

// Frame is jvmtiFrameInfo.
type Frame struct {
	Method   Method
	Location int64 // -1 in a native method
}

// Stack is one thread at one moment.
type Stack struct {
	Thread Object
	State  ThreadState
	Frames []Frame // innermost first
}

// ThreadState is a set of JVMTI_THREAD_STATE bits.
type ThreadState int32

// String names the state as java.lang.Thread.State does.
func (s ThreadState) String() string {
	const terminated, runnable, waiting, timed, blocked = 0x2, 0x4, 0x10, 0x20, 0x400
	switch {
	case s&terminated != 0:
		return "TERMINATED"
	case s&blocked != 0:
		return "BLOCKED"
	case s&timed != 0:
		return "TIMED_WAITING"
	case s&waiting != 0:
		return "WAITING"
	case s&runnable != 0:
		return "RUNNABLE"
	}
	return "NEW"
}

// GetAllStackTraces returns the stacks of all platform threads, taken at one safepoint.
func (t *Thread) GetAllStackTraces(maxFrames int) ([]Stack, error) {
	type stackInfo struct {
		thread Object
		state  ThreadState
		frames *Frame
		count  int32
	}
	var first *stackInfo
	var count int32
	err := t.JVMTI(Function{"GetAllStackTraces", 100}, uintptr(maxFrames), uintptr(unsafe.Pointer(&first)), uintptr(unsafe.Pointer(&count)))
	if err != nil {
		return nil, err
	}
	stacks := make([]Stack, count)
	for i, info := range unsafe.Slice(first, count) {
		stacks[i] = Stack{info.thread, info.state, slices.Clone(unsafe.Slice(info.frames, info.count))}
	}
	return stacks, t.Deallocate(unsafe.Pointer(first))
}

// ThreadName returns a thread's name. It leaves two local references behind.
func (t *Thread) ThreadName(thread Object) (string, error) {
	type threadInfo struct {
		name *byte
		_    [3]uintptr
	}
	info, err := get[threadInfo](t, Function{"GetThreadInfo", 9}, thread)
	if err != nil {
		return "", err
	}
	name, err := t.TakeString(info.name)
	return snapshot.DecodeModifiedUTF8(name), err
}

// DescribeFrame spells a frame as a Java stack trace does: "a.B.method(B.java:12)". The file and
// the line need CanGetSourceFileName and CanGetLineNumbers. It leaves one local reference behind.
func (t *Thread) DescribeFrame(frame Frame) (string, error) {
	class, err := get[Object](t, Function{"GetMethodDeclaringClass", 65}, frame.Method)
	if err != nil {
		return "", err
	}
	var text *byte
	if err := t.JVMTI(Function{"GetMethodName", 64}, frame.Method, uintptr(unsafe.Pointer(&text)), 0, 0); err != nil {
		return "", err
	}
	method, methodErr := t.TakeString(text)
	className, classErr := t.ClassName(class)
	return snapshot.SourceName(className) + "." + snapshot.DecodeModifiedUTF8(method) + "(" + t.source(class, frame) + ")",
		errors.Join(methodErr, classErr)
}

func (t *Thread) source(class Object, frame Frame) string {
	if frame.Location < 0 {
		return "Native Method"
	}
	text, err := get[*byte](t, Function{"GetSourceFileName", 50}, class)
	if err != nil {
		return "Unknown Source"
	}
	file, _ := t.TakeString(text)
	file = snapshot.DecodeModifiedUTF8(file)

	type lineEntry struct {
		start int64
		line  int32
	}
	lines, _ := List[lineEntry](t, Function{"GetLineNumberTable", 70}, frame.Method)
	nearest := lineEntry{start: -1}
	for _, entry := range lines {
		if entry.start <= frame.Location && entry.start > nearest.start {
			nearest = entry
		}
	}
	if nearest.start < 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, nearest.line)
}

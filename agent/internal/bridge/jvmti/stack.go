package jvmti

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/heaptap/heaptap/internal/javaname"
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
	return javaname.DecodeModifiedUTF8(name), err
}

// Line is jvmtiLineNumberEntry.
type Line struct {
	Start  int64
	Number int32
	_      int32
}

// MethodSource is where a method's code came from. File and Lines may be empty.
type MethodSource struct {
	Class, Name, File string
	Lines             []Line
}

// Describe spells a place in the method as a Java stack trace does: "a.B.method(B.java:12)".
func (m *MethodSource) Describe(location int64) string {
	nearest := Line{Start: -1}
	for _, line := range m.Lines {
		if line.Start <= location && line.Start > nearest.Start {
			nearest = line
		}
	}
	place := m.File
	switch {
	case location < 0:
		place = "Native Method"
	case m.File == "":
		place = "Unknown Source"
	case nearest.Start >= 0:
		place = fmt.Sprintf("%s:%d", m.File, nearest.Number)
	}
	return m.Class + "." + m.Name + "(" + place + ")"
}

// DescribeFrame is MethodSource.Describe for a frame. The file and the line need
// CanGetSourceFileName and CanGetLineNumbers. It leaves one local reference behind.
func (t *Thread) DescribeFrame(frame Frame) (string, error) {
	class, err := get[Object](t, Function{"GetMethodDeclaringClass", 65}, frame.Method)
	if err != nil {
		return "", err
	}
	var text *byte
	if err := t.JVMTI(Function{"GetMethodName", 64}, frame.Method, uintptr(unsafe.Pointer(&text)), 0, 0); err != nil {
		return "", err
	}
	name, nameErr := t.TakeString(text)
	className, classErr := t.ClassName(class)
	method := MethodSource{Class: javaname.Source(className), Name: javaname.DecodeModifiedUTF8(name)}
	if text, err := get[*byte](t, Function{"GetSourceFileName", 50}, class); err == nil {
		file, _ := t.TakeString(text)
		method.File = javaname.DecodeModifiedUTF8(file)
		method.Lines, _ = List[Line](t, Function{"GetLineNumberTable", 70}, frame.Method)
	}
	return method.Describe(frame.Location), errors.Join(nameErr, classErr)
}

// GetAllThreads returns a local reference to every live platform thread.
func (t *Thread) GetAllThreads() ([]Object, error) { return t.listAll(Function{"GetAllThreads", 4}) }

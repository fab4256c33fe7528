package oom

import (
	"strings"

	"github.com/heaptap/heaptap/snapshot"
)

// Error is an OutOfMemoryError, by HotSpot's description of it.
type Error string

// descriptions has how each of HotSpot's descriptions begins, in lower case.
var descriptions = []struct {
	prefix   string
	resource snapshot.Resource
}{
	{"java heap space", snapshot.HeapResource},
	{"gc overhead limit exceeded", snapshot.HeapResource},
	{"metaspace", snapshot.MetaspaceResource},
	{"compressed class space", snapshot.ClassSpaceResource},
	{"unable to create", snapshot.ThreadsResource},
}

// resource returns what ran out. An array that is too long for any heap has none.
func (e Error) resource() snapshot.Resource {
	for _, row := range descriptions {
		if strings.HasPrefix(strings.ToLower(string(e)), row.prefix) {
			return row.resource
		}
	}
	return snapshot.UnknownResource
}

// isReported tells whether the error passes through report_java_out_of_memory, which acts on
// HeapDumpOnOutOfMemoryError, OnOutOfMemoryError, CrashOnOutOfMemoryError and ExitOnOutOfMemoryError.
func (e Error) isReported() bool { return e.resource() != snapshot.ThreadsResource }

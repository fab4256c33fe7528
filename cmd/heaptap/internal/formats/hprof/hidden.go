package hprof

import "github.com/heaptap/heaptap/graph"

// releaseMarks tell the JDK's version, which a dump does not state, by a class or field that came
// with it. The newest is first. Only the versions that hiddenLayouts and the sizer tell apart are here.
var releaseMarks = []struct {
	release      int
	class, field string
}{
	{25, "java.lang.Class", "modifiers"},
	{24, "java.lang.Class", "signers"},
	{21, "java.util.SequencedCollection", ""},
	{19, "java.lang.Thread", "holder"},
	{15, "java.lang.Class", "classData"},
	{13, "java.lang.String", "hashIsZero"},
	{9, "java.lang.Module", ""},
}

func (t *classTable) release() int {
	for _, mark := range releaseMarks {
		if class := t.boot[mark.class]; class != 0 && (mark.field == "" || t.declares(class, mark.field)) {
			return mark.release
		}
	}
	return 8
}

// pointer is the letter of an injected field that is as large as a native pointer.
const pointer = 'P'

// hiddenLayout is what takes room in a class's instances, and is in no dump.
type hiddenLayout struct {
	from          int    // the first JDK that it holds for
	lacking       string // if set, it holds only where the class has no such field
	withInitLocks bool   // it holds only where classes have that lock, which JDK 20 dropped and updates of 21 and 23 restored

	injected        string   // the types of the fields that HotSpot adds
	contended       bool     // the class has @Contended
	contendedFields []string // these have it, as one group
}

// hiddenLayouts has the JDK's classes that are larger than their fields. The first row that holds counts.
// @Contended has no effect outside the JDK.
var hiddenLayouts = map[string][]hiddenLayout{
	"java.lang.Class": {
		{from: 25, injected: "PPIILL"},
		{from: 24, injected: "PPIILLL"},
		{from: 19, withInitLocks: true, injected: "PPIILLLL"},
		{injected: "PPIILLL"},
	},
	"java.lang.ClassLoader":    {{injected: "P"}},
	"java.lang.InternalError":  {{from: 15, injected: "Z"}},
	"java.lang.Module":         {{injected: "P"}},
	"java.lang.StackFrameInfo": {{injected: "S"}},
	"java.lang.String":         {{from: 15, injected: "B"}},
	"java.lang.Thread": {
		{from: 21, injected: "PIZS"},
		{from: 19, injected: "PS"},
		{contendedFields: []string{"threadLocalRandomSeed", "threadLocalRandomProbe", "threadLocalRandomSecondarySeed"}},
	},
	"java.lang.VirtualThread":    {{from: 24, injected: "P"}},
	"jdk.internal.vm.StackChunk": {{from: 24, injected: "LBPIB"}, {injected: "LBPI"}},

	"java.lang.invoke.CallSite":                            {{from: 21, lacking: "context", injected: "PJ"}},
	"java.lang.invoke.MemberName":                          {{lacking: "method", injected: "LPP"}, {injected: "P"}},
	"java.lang.invoke.MethodHandleNatives$CallSiteContext": {{from: 13, injected: "PJ"}, {injected: "P"}},
	"java.lang.invoke.ResolvedMethodName":                  {{lacking: "vmholder", injected: "LP"}, {injected: "P"}},

	"java.util.concurrent.ConcurrentHashMap$CounterCell": {{contended: true}},
	"java.util.concurrent.Exchanger$Node":                {{from: 24}, {contended: true}},
	"java.util.concurrent.Exchanger$Slot":                {{contended: true}},
	"java.util.concurrent.atomic.Striped64$Cell":         {{contended: true}},
	"java.util.concurrent.ForkJoinPool": {
		{from: 19, contendedFields: []string{"ctl", "parallelism"}},
		{from: 9, contendedFields: []string{"ctl"}},
		{contended: true},
	},
	"java.util.concurrent.ForkJoinPool$WorkQueue": {
		{from: 19, lacking: "parking", contendedFields: []string{"top", "access", "phase", "source", "nsteals"}},
		{from: 19, contendedFields: []string{"top", "phase", "stackPred", "source", "nsteals", "parking"}},
		{from: 15, contendedFields: []string{"top", "source", "nsteals"}},
		{contended: true},
	},
	"java.util.concurrent.SubmissionPublisher$BufferedSubscription": {
		{lacking: "waiting", contended: true},
		{contended: true, contendedFields: []string{"demand", "waiting"}},
	},
}

// referencesFirst has the classes whose offsets HotSpot fixed up to JDK 14, where that changes a size.
var referencesFirst = map[string]bool{
	"java.lang.Class": true, "java.lang.ClassLoader": true, "java.lang.StackTraceElement": true,
	"java.lang.String": true, "java.lang.Throwable": true, "java.lang.ref.SoftReference": true,
}

func (s *sizer) hiddenLayout(class graph.ClassID) hiddenLayout {
	for _, row := range hiddenLayouts[s.Classes[class].Name] {
		holds := s.release >= row.from && !s.declares(class, row.lacking) && (s.hasInitLocks || !row.withInitLocks)
		if holds && s.classes[class].loader == 0 {
			return row
		}
	}
	return hiddenLayout{}
}

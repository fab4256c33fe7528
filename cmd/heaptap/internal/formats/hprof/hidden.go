package hprof

// releaseMarks tell the JDK's version, which a dump does not state, by a class or field that came with it. The newest is first.
var releaseMarks = []struct {
	release      int
	class, field string
}{
	{25, "java.lang.Class", "modifiers"},
	{24, "java.lang.Class", "signers"},
	{23, "java.lang.invoke.ResolvedMethodName", "vmholder"},
	{22, "java.lang.VirtualThread", "carrierThread22"},
	{21, "java.util.SequencedCollection", ""},
	{19, "java.lang.Thread", "holder"},
	{15, "java.lang.Class", "classData"},
	{13, "java.lang.String", "hashIsZero"},
	{11, "java.lang.invoke.ResolvedMethodName11", ""},
	{10, "java.lang.invoke.ResolvedMethodName", ""},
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

// hiddenLayout is what takes room in an instance, and is in no dump.
type hiddenLayout struct {
	injected  string     // the types of the fields that HotSpot adds
	contended bool       // the class has @Contended
	groups    [][]string // the fields that have it
}

const latest = 1 << 10

// hiddenLayouts has the JDK's classes that are larger than their fields. @Contended has no effect in other classes.
var hiddenLayouts = map[string][]struct {
	from, to int
	hiddenLayout
}{
	"java.lang.Class": {
		{8, 14, hiddenLayout{injected: "PPIILLL"}},
		{15, 23, hiddenLayout{injected: "PPIILLL"}},
		{24, 24, hiddenLayout{injected: "PPIILLL"}},
		{25, latest, hiddenLayout{injected: "PPIILL"}},
	},
	"java.lang.ClassLoader":    {{8, latest, hiddenLayout{injected: "P"}}},
	"java.lang.Module":         {{9, latest, hiddenLayout{injected: "P"}}},
	"java.lang.String":         {{15, latest, hiddenLayout{injected: "B"}}},
	"java.lang.InternalError":  {{15, latest, hiddenLayout{injected: "Z"}}},
	"java.lang.StackFrameInfo": {{9, latest, hiddenLayout{injected: "S"}}},
	"java.lang.Thread": {
		{8, 18, hiddenLayout{groups: [][]string{{"threadLocalRandomSeed", "threadLocalRandomProbe", "threadLocalRandomSecondarySeed"}}}},
		{19, 20, hiddenLayout{injected: "PS"}},
		{21, latest, hiddenLayout{injected: "PIZS"}},
	},
	"java.lang.VirtualThread": {{24, latest, hiddenLayout{injected: "P"}}},
	"jdk.internal.vm.StackChunk": {
		{19, 22, hiddenLayout{injected: "LBPI"}},
		{23, latest, hiddenLayout{injected: "LBPIB"}},
	},
	"java.lang.invoke.MemberName": {
		{8, 9, hiddenLayout{injected: "LPP"}},
		{10, latest, hiddenLayout{injected: "P"}},
	},
	"java.lang.invoke.ResolvedMethodName": {
		{10, 22, hiddenLayout{injected: "LP"}},
		{23, latest, hiddenLayout{injected: "P"}},
	},
	"java.lang.invoke.MethodHandleNatives$CallSiteContext": {
		{9, 10, hiddenLayout{injected: "P"}},
		{11, latest, hiddenLayout{injected: "PJ"}},
	},
	"java.lang.invoke.CallSite": {{25, latest, hiddenLayout{injected: "PJ"}}},

	"java.util.concurrent.ConcurrentHashMap$CounterCell": {{8, latest, hiddenLayout{contended: true}}},
	"java.util.concurrent.atomic.Striped64$Cell":         {{8, latest, hiddenLayout{contended: true}}},
	"java.util.concurrent.Exchanger$Node":                {{8, 23, hiddenLayout{contended: true}}},
	"java.util.concurrent.Exchanger$Slot":                {{24, latest, hiddenLayout{contended: true}}},
	"java.util.concurrent.ForkJoinPool": {
		{8, 8, hiddenLayout{contended: true}},
		{9, 18, hiddenLayout{groups: [][]string{{"ctl"}}}},
		{19, latest, hiddenLayout{groups: [][]string{{"ctl", "parallelism"}}}},
	},
	"java.util.concurrent.ForkJoinPool$WorkQueue": {
		{8, 14, hiddenLayout{contended: true}},
		{15, 18, hiddenLayout{groups: [][]string{{"top", "source", "nsteals"}}}},
		{19, 21, hiddenLayout{groups: [][]string{{"top", "access", "phase", "source", "nsteals"}}}},
		{22, latest, hiddenLayout{groups: [][]string{{"top", "phase", "stackPred", "source", "nsteals", "parking"}}}},
	},
	"java.util.concurrent.SubmissionPublisher$BufferedSubscription": {
		{9, 9, hiddenLayout{contended: true}},
		{10, latest, hiddenLayout{contended: true, groups: [][]string{{"demand", "waiting"}}}},
	},
}

func hiddenLayoutOf(class string, release int) hiddenLayout {
	for _, row := range hiddenLayouts[class] {
		if row.from <= release && release <= row.to {
			return row.hiddenLayout
		}
	}
	return hiddenLayout{}
}

// Package ownership says who holds a heap.
//
// Each object is given to the shortest path that reaches it, starting from the application's static
// fields. A path is a list of fields, with recursion folded, so a heap has only thousands of them.
// A holder is the last field of a path at which the memory still hangs from a few objects or, between
// two graphs, at which the objects grew larger and not more numerous.
package ownership

import (
	"runtime"
	"slices"

	"github.com/heaptap/heaptap/graph"
)

// BytesPerObject is the most memory that Analyze usually needs, besides the graph's own.
const BytesPerObject = 16

// Options says what to work out. The zero value gives the holders of one graph.
type Options struct {
	// Earlier is a graph of the same program, from this run or another. Holders are then ranked by growth.
	Earlier *graph.Graph
	// Class limits every weight but Frees to the objects of the classes that it accepts.
	Class func(name string) bool
	// TreeNodes is how many of the heaviest paths Result.Tree gets. With 0 there is no tree.
	TreeNodes int
	// TreeFrees is the Rank up to which the tree's nodes get their Release too.
	TreeFrees int
	// Progress, if set, is told now and then what share of the work is done.
	Progress func(done float64)
}

// Weight is an amount of heap.
type Weight struct {
	Objects, Bytes uint64
	Growth         int64 // of Bytes, since the earlier graph
}

func (w *Weight) add(other Weight) {
	w.Objects, w.Bytes, w.Growth = w.Objects+other.Objects, w.Bytes+other.Bytes, w.Growth+other.Growth
}

func (w *Weight) subtract(other Weight) {
	w.Objects, w.Bytes, w.Growth = w.Objects-other.Objects, w.Bytes-other.Bytes, w.Growth-other.Growth
}

// Result is who holds a heap. The Holders and the Rest add up to Live.
type Result struct {
	Live        Weight // all that a root reaches, through references of any strength
	Unreachable Weight // only heap dumps have any
	Compared    bool   // there was an earlier graph

	Holders []Holder // the largest or, if Compared, the most grown first; at most MaxHolders, and those with Loaders
	Rest    Weight
	Tree    *Node
}

// Rank returns what the holders are sorted by.
func (r *Result) Rank(w Weight) int64 { return w.rank(r.Compared) }

func (w Weight) rank(compared bool) int64 {
	if compared {
		return w.Growth
	}
	return int64(w.Bytes)
}

// MaxHolders bounds Result.Holders.
const MaxHolders = 1000

// Kind says what a holder is.
type Kind string

// The kinds of holder.
const (
	Field        Kind = "field"
	Static       Kind = "static"
	ThreadLocal  Kind = "thread-local" // named by the field that has the ThreadLocal
	Local        Kind = "local"        // named by its method
	VirtualLocal Kind = "virtual-thread"
	Thread       Kind = "thread" // the fields of running threads of one class
	JNI          Kind = "jni"
	Classes      Kind = "classes" // the JVM's classes, loaders and constants
	VM           Kind = "vm"
	Finalizers   Kind = "finalizers" // garbage that waits for its finalize method
	Weak         Kind = "weak"       // garbage that only weak or phantom references still reach
)

// Holder is a field or a root, with the memory that is charged to it.
type Holder struct {
	Name string // "a.B.field"; for a local "a.B.method"; for the other roots a few words
	Kind Kind
	Soft bool   // only soft references keep this memory, so the JVM frees it before it runs out
	Path string // from a root, the heaviest of those that end in this holder
	Weight

	Class        string // the main class held: a collection's elements, not its nodes
	ClassObjects uint64
	Contents     []ClassWeight // the heaviest few classes, by shallow size
	Release
	KeysHeldBy string // for a map with weak keys, the path that keeps them alive
	Loaders    []StaleLoaders

	allContents []ClassWeight
}

// Instances counts the holder's objects of a class, which may be too light to be among its Contents.
func (h *Holder) Instances(class string) uint64 {
	if i := slices.IndexFunc(h.allContents, func(c ClassWeight) bool { return c.Class == class }); i >= 0 {
		return h.allContents[i].Objects
	}
	return 0
}

// Release is what happens if a holder lets go: a field in every object that has it, or a root.
// Soft references keep their targets, as they do while there is room, and weaker ones do not.
type Release struct {
	Frees uint64 // the bytes that become unreachable
	// AlsoHeldBy names up to three other holders, if much of the memory stays.
	AlsoHeldBy []string
	FreesWith  uint64 // if those let go too; equal to Frees if that gains nothing, or one of them is the JVM
}

// ClassWeight is the objects of one class, and their shallow size.
type ClassWeight struct {
	Class string
	Weight
}

// StaleLoaders are class loaders that define the same classes as another, and that no field manages.
type StaleLoaders struct {
	Class string
	Count int
	Path  string // what pins them
	// Replaced is set if a loader of the same classes is in use. Otherwise they may all be, as compiled scripts are.
	Replaced bool
}

// Analyze works out who holds the heap.
func Analyze(g *graph.Graph, options Options) *Result {
	sole := soleLoaders(g)
	progress := &progress{report: options.Progress, total: 2 * g.Len()}
	var earlier *baseline
	if options.Earlier != nil {
		progress.total += options.Earlier.Len()
		earlier = claim(options.Earlier, sole, options.Class, progress).baseline()
		options.Earlier = nil
		runtime.GC() // the second graph's tables can then take the place of the first one's
	}
	o := claim(g, sole, options.Class, progress)
	o.compareWith(earlier)
	o.findSharing()
	o.findStaleLoaders()
	o.chooseHolders()

	result := &Result{Live: o.paths[top].total, Unreachable: o.unreachable(), Compared: earlier != nil}
	var questions []question
	result.Holders, questions = o.holders()
	result.Rest = result.Live
	for _, h := range result.Holders {
		result.Rest.subtract(h.Weight)
	}
	if options.TreeNodes > 0 {
		tree, ofNodes := o.tree(options.TreeNodes, options.TreeFrees)
		result.Tree, questions = tree, append(questions, ofNodes...)
	}
	o.answer(questions)
	return result
}

// progress counts the objects that the traversals have scanned.
type progress struct {
	report            func(float64)
	done, next, total int
}

func (p *progress) advance(objects int) {
	if p.done += objects; p.done >= p.next && p.report != nil {
		p.next = p.done + 1<<16
		p.report(min(1, float64(p.done)/float64(max(p.total, 1))))
	}
}

package ownership

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// Separator joins the steps of a path.
const Separator = " > "

// CalledFrom follows a local of the JDK's, and leads the application's nearest frame.
const CalledFrom = ", called from "

// ThreadsOf starts the name of a holder that is the threads of a class.
const ThreadsOf = "threads of "

// Elision stands for the steps of a recursion, where the heap has the path only with them.
const Elision = "..."

// isShown reports whether a path's last step is printed. The JDK's fields are, but only where
// no field of the application's explains the way.
func (o *owners) isShown(id pathID) bool {
	p, s := &o.paths[id], o.stepOf(id)
	if p.named || p.step == softStep || p.step == classStep {
		return true
	}
	above := o.stepOf(o.lastNamed(id))
	return !s.internal && (above.library == "" || above.kind == Thread)
}

// describe spells a path from its root, with the thread that has the most of it.
func (o *owners) describe(id pathID) string {
	var labels []string
	for at := id; at != top; at = o.paths[at].parent {
		if o.isRoot(at) {
			labels = append(labels, o.rootLabel(at, id))
		} else if o.isShown(at) {
			labels = append(labels, o.stepOf(at).label(false))
		}
		if o.paths[at].recurs && o.paths[id].outermost.entries == 0 {
			labels = append(labels, Elision)
		}
	}
	slices.Reverse(labels)
	return strings.Join(labels, Separator)
}

func (o *owners) rootLabel(root, whole pathID) string {
	s, thread := o.stepOf(root), int(o.paths[whole].thread)
	if thread == 0 || s.kind != Thread && s.kind != Local {
		return s.label(true)
	}
	label := fmt.Sprintf("thread %q", o.Threads[thread-1].Name)
	if count := o.paths[whole].entries; s.kind == Thread && o.lastNamed(whole) == root && count > 1 {
		return fmt.Sprintf("%s (one of %d)", label, count)
	} else if s.kind == Thread {
		return label
	}
	label += Separator + s.label(true)
	for _, r := range o.roots {
		if r.path == root && r.Thread == thread && r.Frame != 0 {
			frames := o.Threads[thread-1].Frames[r.Frame-1:]
			label += sourceLine(frames[0])
			if i := slices.IndexFunc(frames, func(f graph.Frame) bool { return !javaname.IsJDK(f.Class) && f.Line > 0 }); i > 0 && javaname.IsJDK(s.class) {
				label += CalledFrom + frames[i].Class + "." + frames[i].Method + sourceLine(frames[i])
			}
			break
		}
	}
	return label
}

func sourceLine(frame graph.Frame) string {
	if frame.Line <= 0 {
		return ""
	}
	return fmt.Sprintf(" (%s:%d)", cmp.Or(frame.File, "line"), frame.Line)
}

// tails returns for each path how far it can be continued along JDK fields that have most of its memory.
func (o *owners) tails() []pathID {
	tails := make([]pathID, len(o.paths))
	for id := pathID(len(o.paths) - 1); id > top; id-- {
		p := &o.paths[id]
		tails[id] = cmp.Or(tails[id], id)
		if above := o.rank(o.paths[p.parent].total); o.holderOf[id] != id && !p.named && o.isShown(id) && 2*o.rank(p.total) > above && above > 0 {
			tails[p.parent] = tails[id]
		}
	}
	return tails
}

package ownership

import "github.com/heaptap/heaptap/graph"

// nameThreadLocals names each ThreadLocal that has a value after the field that holds it:
// a static one if there is one, else an instance's, else after its own class.
func (h *heap) nameThreadLocals() {
	h.threadLocals = map[graph.Object]stepID{0: h.id(stepName{kind: ThreadLocal, name: "(collected)"})}
	var r graph.Record
	unnamed := newObjectSet(h.Graph)
	for o := range h.Objects() {
		if h.plans[h.ClassOf(o)].threadLocalValue < 0 {
			continue
		}
		h.ReadRecord(o, &r)
		if key := h.referent(&r); key != 0 && !unnamed.has(key) {
			unnamed.add(key)
			h.threadLocals[key] = h.id(stepName{kind: ThreadLocal, class: className(h.Graph, key)})
		}
	}
	left := len(h.threadLocals) - 1
	name := func(key graph.Object, field graph.FieldID) {
		if field != 0 && unnamed.has(key) {
			unnamed.remove(key)
			h.threadLocals[key] = h.fieldStep(ThreadLocal, field)
			left--
		}
	}
	for i := range h.Classes {
		for field, target := range h.References(h.Classes[i].Mirror.Object) {
			name(target, field)
		}
	}
	for o := range h.Objects() {
		if left == 0 {
			break
		}
		h.ReadRecord(o, &r)
		for i, target := range r.Slots {
			if class := &h.Classes[r.Class]; unnamed.has(target) && i != class.Referent {
				name(target, class.Slots[i])
			}
		}
	}
}

package hook

import (
	"errors"
	"fmt"
	"slices"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// ErrPatched is part of the error for a slot that does not hold the function that libjvm put there.
var ErrPatched = errors.New("perhaps because another tool has patched it")

// Slot is one pointer to replace.
type Slot struct {
	Name     string
	Address  mem.Address
	Original mem.Address // the function that does the slot's work
	// Unresolved is a stub that the slot may hold instead, which replaces itself by Original.
	Unresolved mem.Address
	text       string // the value for a string flag, where the slot is one
	row
}

// site finds the slots of a row.
type site func(p *planner) []Slot

// firstOf is the first of the sites whose symbols are all there. Even the updates of one release differ.
func firstOf(sites ...site) site {
	return func(p *planner) []Slot {
		for _, candidate := range sites {
			trial := *p
			trial.Query = p.vm.Query()
			if candidate(&trial); !errors.Is(trial.Err(), vmvars.ErrMissing) {
				return candidate(p)
			}
		}
		return sites[0](p) // to name what is missing
	}
}

// nowhere is the last resort of a row that can be done without.
func nowhere(*planner) []Slot { return nil }

// method finds the one slot of a class's vtable that holds a function, by any of its names.
func (p *planner) method(class string, names ...string) (Slot, int) {
	start, functions := p.Vtable(class), p.VirtualFunctions(class)
	function := p.Symbol(names...)
	index := slices.Index(functions, function)
	if !p.Check(index >= 0 && !slices.Contains(functions[index+1:], function),
		"the vtable for %s does not hold %s exactly once, %w", class, names[0], ErrPatched) {
		return Slot{}, 0
	}
	return Slot{Name: fmt.Sprintf("vtable for %s [%d]", class, index), Address: start + mem.Address(index)*mem.WordSize, Original: function}, index
}

// virtual is the slot of a function in one class's vtable.
func virtual(class string, names ...string) site {
	return func(p *planner) []Slot {
		slot, _ := p.method(class, names...)
		return []Slot{slot}
	}
}

// task is the slot that each worker of a parallel task enters.
func task(class string) site { return virtual(class, class+"::work") }

// heapMethod is a slot in the vtable of the heap itself.
func heapMethod(name string) site {
	return func(p *planner) []Slot { return virtual(p.heapClasses[0], p.heapFunction(name)...)(p) }
}

// klasses selects kinds of Klass.
type klasses func(kind string) bool

var (
	allKlasses      klasses = func(string) bool { return true }
	objectArrays    klasses = func(kind string) bool { return kind == "ObjArrayKlass" }
	butObjectArrays klasses = func(kind string) bool { return !objectArrays(kind) }
	typeArrays      klasses = func(kind string) bool { return kind == "TypeArrayKlass" }
	butTypeArrays   klasses = func(kind string) bool { return !typeArrays(kind) }
)

// klassKinds is in the order of a dispatch table.
func (p *planner) klassKinds() []string {
	kinds := []string{"InstanceKlass", "InstanceRefKlass", "InstanceMirrorKlass", "InstanceClassLoaderKlass", "TypeArrayKlass", "ObjArrayKlass"}
	if since(19).Contains(p.Version) {
		return slices.Insert(kinds, 4, "InstanceStackChunkKlass")
	}
	return kinds
}

// klassMethod is a virtual function of Klass, in the vtable of each selected kind.
func klassMethod(selected klasses, signature string) site {
	return func(p *planner) (slots []Slot) {
		// The linker folds identical functions, so only InstanceKlass's tells the index.
		_, index := p.method("InstanceKlass", "InstanceKlass::"+signature)
		for _, kind := range p.klassKinds() {
			start, functions := p.Vtable(kind), p.VirtualFunctions(kind)
			if !selected(kind) || !p.Check(index < len(functions), "the vtable for %s is too short", kind) {
				continue
			}
			for i, table := range append([]mem.Address{start}, p.archivedCopies(functions[:index+1])...) {
				name := fmt.Sprintf("vtable for %s [%d]", kind, index)
				if i > 0 {
					name = "archived " + name
				}
				slots = append(slots, Slot{Name: name, Address: table + mem.Address(index)*mem.WordSize, Original: functions[index]})
			}
		}
		return slots
	}
}

// Class data sharing gives archived classes their own copies of the Klass vtables.
var archiveCopiesVtables = since(10)

// archivedCopies finds the copies of a vtable that starts with these functions. The bootstrap
// loader has archived classes of every kind, and never unloads one.
func (p *planner) archivedCopies(functions []mem.Address) (copies []mem.Address) {
	if !archiveCopiesVtables.Contains(p.Version) || !p.Enabled("UseSharedSpaces") {
		return nil
	}
	if p.klassVtables == nil {
		const maxClasses = 1 << 20
		data := p.Word(p.Symbol("ClassLoaderData::_the_null_class_loader_data"))
		klass, next := p.Word(data+p.Field("ClassLoaderData::_klasses")), p.Field("Klass::_next_link")
		for n := 0; klass != 0 && p.Check(n < maxClasses, "the list of classes has no end"); n++ {
			if table := p.Word(klass); !slices.Contains(p.klassVtables, table) {
				p.klassVtables = append(p.klassVtables, table)
			}
			klass = p.Word(klass + next)
		}
		for _, kind := range p.klassKinds() {
			own := p.Vtable(kind)
			p.klassVtables = slices.DeleteFunc(p.klassVtables, func(table mem.Address) bool { return table == own })
		}
		// The order of loading must not decide the order of the slots.
		slices.Sort(p.klassVtables)
	}
	for _, table := range p.klassVtables {
		if slices.Equal(p.Words(table, len(functions)), functions) {
			copies = append(copies, table)
		}
	}
	return copies
}

// dispatch is the selected entries of the table that applies a closure to each kind of object.
func dispatch(selected klasses, closure string) site {
	return dispatchTable(selected, "OopOopIterateDispatch<"+closure+">", "oop_oop_iterate")
}

// boundedDispatch is dispatch for the part of an object that lies in a region.
func boundedDispatch(selected klasses, closure string) site {
	return dispatchTable(selected, "OopOopIterateBoundedDispatch<"+closure+">", "oop_oop_iterate_bounded")
}

func dispatchTable(selected klasses, class, function string) site {
	return func(p *planner) (slots []Slot) {
		table, kinds := p.Extent(class+"::_table"), p.klassKinds()
		p.Check(int(table.Size) == len(kinds)*mem.WordSize, "%s::_table does not have %d entries", class, len(kinds))
		references := []string{"oopDesc*"}
		if p.Enabled("UseCompressedOops") {
			references = []string{"narrowOop", "unsigned int"}
		}
		for i, kind := range kinds {
			if !selected(kind) {
				continue
			}
			var names []string
			for _, reference := range references {
				names = append(names, fmt.Sprintf("%s::Table::%s<%s, %s>", class, function, kind, reference))
			}
			slot := Slot{
				Name:       fmt.Sprintf("%s::_table [%s]", class, kind),
				Address:    mem.Address(table.Address) + mem.Address(i)*mem.WordSize,
				Original:   p.Symbol(names...),
				Unresolved: p.Symbol(fmt.Sprintf("%s::Table::init<%s>", class, kind)),
			}
			value := p.Word(slot.Address)
			p.Check(value == slot.Original || value == slot.Unresolved,
				"%s does not hold its own function, %w", slot.Name, ErrPatched)
			slots = append(slots, slot)
		}
		return slots
	}
}

package oop

import "github.com/heaptap/heaptap/internal/mem"

// InUse reports whether Use has been called.
func InUse() bool { return layout.Alignment != 0 }

// Compression returns how references are compressed: an object is at base + value<<shift.
func (l *Layout) Compression() (base, shift mem.Address, compressed bool) {
	return l.narrowBase, l.narrowShift, l.narrow
}

// LoaderData is the address of HotSpot's record of one class loader, or of one hidden class.
type LoaderData uintptr

// LoaderData returns the record that keeps the class alive.
//
//go:nosplit
func (k Klass) LoaderData() LoaderData {
	if k = k.bottom(); k == 0 {
		return 0
	}
	return LoaderData(k.at(layout.klass.loaderData).Word())
}

// LoaderData returns the record of a java.lang.ClassLoader, or 0 if it has none yet.
//
//go:nosplit
func (o Object) LoaderData() LoaderData {
	return LoaderData((mem.Address(o) + layout.klass.dataOfLoader).Word())
}

// LoaderSlot returns where the reference to the loader is, or 0. It is for a caller with its own barrier.
//
//go:nosplit
func (d LoaderData) LoaderSlot() mem.Address {
	if d == 0 {
		return 0
	}
	return slotOf(mem.Address(d)+layout.klass.loader, layout.klass.loaderInHandle)
}

// MirrorSlot is LoaderSlot for the class's java.lang.Class object.
//
//go:nosplit
func (k Klass) MirrorSlot() mem.Address {
	return slotOf(k.at(layout.klass.mirror), layout.klass.mirrorInHandle)
}

//go:nosplit
func slotOf(place mem.Address, inHandle bool) mem.Address {
	if inHandle {
		return place.Word()
	}
	return place
}

// ConstantPool is the address of a class's constants.
type ConstantPool uintptr

// Text returns the UTF-8 constant with this index.
//
//go:nosplit
func (p ConstantPool) Text(index uint32) string { return p.at(index).Text() }

//go:nosplit
func (p ConstantPool) at(index uint32) Constant {
	return Constant(mem.Address(p) + layout.fields.constantsHeader + mem.Address(index)*mem.WordSize)
}

// Constant is the address of a UTF-8 entry of a constant pool.
type Constant uintptr

// Text returns the constant.
//
//go:nosplit
func (c Constant) Text() string { return symbolText(mem.Address(c).Word()) }

// ConstantPool returns the constants of a class that is not an array.
//
//go:nosplit
func (k Klass) ConstantPool() ConstantPool { return ConstantPool(k.at(layout.fields.constants).Word()) }

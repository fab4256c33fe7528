package oop

import (
	"testing"

	"github.com/heaptap/heaptap/internal/mem"
)

func TestAMovedMirrorIsReadInItsNewPlace(t *testing.T) {
	const size, marked, freed = 2 * mem.WordSize, 0b11, 0xdead00
	l := Layout{Evacuates: true, LockMask: marked, MarkedValue: marked}
	l.mirror.klass = mem.WordSize
	Use(l)
	old := mem.Map(2 * size)
	defer mem.Unmap(old, 2*size)
	*mem.At[[2]mem.Address](old) = [2]mem.Address{(old + size) | marked, freed}
	if klass, _ := Object(old).Statics(); klass != 0 {
		t.Errorf("it stands for the class at %#x", klass)
	}
}

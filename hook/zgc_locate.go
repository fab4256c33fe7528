package hook

import (
	"bytes"
	"runtime"
	"slices"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// locateZ finds what both kinds of ZGC have.
func locateZ(p *planner, prefix string) zHeap {
	field := func(name string) mem.Address { return p.Field(prefix + name) }
	heap := p.jvm.heap + field("CollectedHeap::_heap")
	table := heap + field("Heap::_page_table") + field("PageTable::_map") + field("GranuleMapForPageTable::_map")
	h := zHeap{
		table:        p.Word(table),
		granuleShift: mem.Address(p.Constant(prefix+"GranuleSizeShift") & 63),
		allocator:    heap + field("Heap::_page_allocator"),
		keepPages:    p.Symbol(prefix+"PageAllocator::enable_safe_destroy", prefix+"PageAllocator::enable_deferred_delete"),
		release:      p.Symbol(prefix+"PageAllocator::disable_safe_destroy", prefix+"PageAllocator::disable_deferred_delete"),
		kind:         field("Page::_type"),
		sequence:     field("Page::_seqnum"),
		start:        field("Page::_virtual") + field("VirtualMemory::_start"),
		extent:       field("Page::_virtual") + p.Field(prefix+"VirtualMemory::_size", prefix+"VirtualMemory::_end"),
		extentIsSize: p.Has(prefix + "VirtualMemory::_size"),
		liveMap:      field("Page::_top") + mem.WordSize,
		largeKind:    uint8(p.Constant(prefix+"PageType::large", prefix+"PageTypeLarge")),
	}
	h.granules = p.Word(p.Symbol(prefix+"AddressOffsetMax")) >> h.granuleShift
	// The table's length comes just before it. From JDK 25 the offsets in use can end short of that.
	length := p.Word(table - mem.WordSize)
	p.Check(h.granules > 0 && h.granules <= length && length&(length-1) == 0, "ZGC's page table has an impossible size")
	return h
}

func locateSingleZ(p *planner, prefix string) {
	h := locateZ(p, prefix)
	h.cycles[zYoung], h.base = p.Symbol(prefix+"GlobalSeqNum"), p.Symbol(prefix+"AddressGoodMask")
	// Marking has healed every reference in a live object, so only its color can be out of date.
	p.layout.Colors = oop.Colors{OffsetMask: p.Word(p.Symbol(prefix + "AddressOffsetMask")), GoodMask: h.base, IsMarked: zIsMarkedIndirect}
	p.heap.z = h
}

func locateGenerationalZ(p *planner) {
	h := locateZ(p, "Z")
	h.base = p.Symbol("ZAddressHeapBase")
	h.owners = [2]mem.Address{zYoung: p.Word(p.Symbol("ZGeneration::_young")), zOld: p.Word(p.Symbol("ZGeneration::_old"))}
	globals := p.Word(p.Field("ZGlobalsForVMStructs::_instance_p"))
	p.layout.Colors = oop.Colors{
		BadMask: p.Word(globals + p.Field("ZGlobalsForVMStructs::_ZPointerLoadBadMask")),
		Shift:   p.Word(globals + p.Field("ZGlobalsForVMStructs::_ZPointerLoadShift")),
		Barrier: p.Symbol("ZBarrierSetRuntime::load_barrier_on_oop_field_preloaded"),
	}

	// VMStructs has neither cycle number, but ZLiveMap::reset starts by comparing the two:
	// the map's, near the start of the map, and the generation's, far into the generation.
	const prologue, near = 160, 64
	loads := intLoads[runtime.GOARCH](p.Bytes(p.Symbol("ZLiveMap::reset"), prologue))
	inMap := slices.IndexFunc(loads, func(offset mem.Address) bool { return offset < near })
	inGeneration := slices.IndexFunc(loads, func(offset mem.Address) bool { return offset >= near })
	size := max(h.owners[0], h.owners[1]) - min(h.owners[0], h.owners[1])
	if p.Check(inMap >= 0 && inGeneration >= 0 && loads[inGeneration] < size && size < p.Size("ZHeap"), "ZGC's cycle numbers were not found") {
		h.liveMap += loads[inMap]
		h.cycles = [2]mem.Address{h.owners[0] + loads[inGeneration], h.owners[1] + loads[inGeneration]}
		// Both start at 1, and every major cycle collects the young generation too.
		old := p.Int(h.cycles[zOld])
		p.Check(old >= 1 && old <= p.Int(h.cycles[zYoung]), "ZGC's cycle numbers are not where its code says")
	}
	p.heap.z = h
}

// intLoads list the offsets from which some code loads 32-bit fields.
var intLoads = map[string]func(code []byte) []mem.Address{"amd64": amd64IntLoads, "arm64": arm64IntLoads}

func amd64IntLoads(code []byte) (offsets []mem.Address) {
	code = bytes.TrimPrefix(code, []byte{0xf3, 0x0f, 0x1e, 0xfa}) // ENDBR64
	for {
		instruction, err := x86asm.Decode(code, 64)
		if err != nil {
			return offsets
		}
		code = code[instruction.Len:]
		for i, argument := range instruction.Args {
			operand, ok := argument.(x86asm.Mem)
			reads := instruction.Op == x86asm.CMP || instruction.Op == x86asm.MOV && i == 1
			if ok && reads && instruction.MemBytes == 4 && operand.Base != x86asm.RIP && operand.Disp >= 0 {
				offsets = append(offsets, mem.Address(operand.Disp))
			}
		}
	}
}

func arm64IntLoads(code []byte) (offsets []mem.Address) {
	// arm64asm keeps the offset of an LDR to itself, so that is taken from the encoding. An LDAR
	// has none: an ADD before it supplies any offset.
	const ldrMask, ldrWord, addMask, addImmediate = 0xffc00000, 0xb9400000, 0xffc00000, 0x91000000
	added := map[uint32]mem.Address{}
	for ; len(code) >= 4; code = code[4:] {
		instruction, err := arm64asm.Decode(code)
		word := instruction.Enc
		immediate, base, target := mem.Address(word>>10&0xfff), word>>5&31, word&31
		switch {
		case err != nil:
		case word&addMask == addImmediate:
			added[target] = immediate
		case word&ldrMask == ldrWord:
			offsets = append(offsets, 4*immediate)
		case instruction.Op == arm64asm.LDAR && word>>30 == 2:
			offsets = append(offsets, added[base])
		}
	}
	return offsets
}

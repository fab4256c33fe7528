package process

import (
	"bytes"
	"encoding/binary"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
	"github.com/heaptap/heaptap/vmvars"
)

// perfCounters reads the counters that jstat reads. The zero value is ready.
type perfCounters struct{ addresses map[string]mem.Address }

// read sets the figures that HotSpot counts, and leaves the others.
func (c *perfCounters) read(p *snapshot.Process, vm *vmvars.VM) {
	if c.addresses == nil {
		c.addresses = findPerfData(vm.Query())
	}
	if len(c.addresses) == 0 {
		return
	}
	value := func(name string) uint64 {
		if address, ok := c.addresses[name]; ok {
			return vm.Query().Uint(address, 8)
		}
		return 0
	}
	p.ClassesLoaded = value("java.cls.loadedClasses") + value("java.cls.sharedLoadedClasses")
	p.ClassesUnloaded = value("java.cls.unloadedClasses") + value("java.cls.sharedUnloadedClasses")
	p.ThreadsStarted, p.ThreadsLive = value("java.threads.started"), value("java.threads.live")
	p.Metaspace, p.MetaspaceTaken = value("sun.gc.metaspace.used"), value("sun.gc.metaspace.capacity")
	p.ClassSpace, p.ClassSpaceTaken = value("sun.gc.compressedclassspace.used"), value("sun.gc.compressedclassspace.capacity")
}

// findPerfData returns the address of each counter's value. Under -XX:-UsePerfData there are none.
func findPerfData(q *vmvars.Query) map[string]mem.Address {
	found := map[string]mem.Address{}
	start, top := q.Word(q.Field("PerfMemory::_start")), q.Word(q.Field("PerfMemory::_top"))
	if start == 0 || top <= start {
		return found
	}
	data := q.Bytes(start, int(top-start))
	firstAt, lengthAt := q.Field("PerfDataPrologue::entry_offset"), q.Field("PerfDataEntry::entry_length")
	nameAt, valueAt := q.Field("PerfDataEntry::name_offset"), q.Field("PerfDataEntry::data_offset")
	if q.Err() != nil {
		return found
	}
	size := mem.Address(len(data))
	field := func(at mem.Address) mem.Address {
		if at+4 > size {
			return 0
		}
		return mem.Address(binary.NativeEndian.Uint32(data[at:]))
	}
	for entry := field(firstAt); field(entry+lengthAt) > 0; entry += field(entry + lengthAt) {
		name, _, _ := bytes.Cut(data[min(entry+field(entry+nameAt), size):], []byte{0})
		found[string(name)] = start + entry + field(entry+valueAt)
	}
	return found
}

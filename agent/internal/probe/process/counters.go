package process

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
	"github.com/heaptap/heaptap/vmvars"
)

// Counters reads the figures that the kernel and HotSpot keep anyway. The zero value is ready.
type Counters struct {
	mu       sync.Mutex
	perfData map[string]mem.Address
	code     uint64
	codeDue  time.Time
}

// The counters that jstat reads, and the figure that each adds to.
var perfCounters = []struct {
	name   string
	figure func(*snapshot.Process) *uint64
}{
	{"java.cls.loadedClasses", func(p *snapshot.Process) *uint64 { return &p.ClassesLoaded }},
	{"java.cls.sharedLoadedClasses", func(p *snapshot.Process) *uint64 { return &p.ClassesLoaded }},
	{"java.cls.unloadedClasses", func(p *snapshot.Process) *uint64 { return &p.ClassesUnloaded }},
	{"java.cls.sharedUnloadedClasses", func(p *snapshot.Process) *uint64 { return &p.ClassesUnloaded }},
	{"java.threads.started", func(p *snapshot.Process) *uint64 { return &p.ThreadsStarted }},
	{"java.threads.live", func(p *snapshot.Process) *uint64 { return &p.ThreadsLive }},
	{"sun.gc.metaspace.used", func(p *snapshot.Process) *uint64 { return &p.Metaspace }},
}

// Fill sets the figures that it can read and leaves the others. vm may be nil.
func (c *Counters) Fill(p *snapshot.Process, vm *vmvars.VM) {
	p.RSS = residentBytes()
	if vm == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.perfData == nil {
		c.perfData = findPerfData(vm.Query())
	}
	var read snapshot.Process
	for _, counter := range perfCounters {
		if address, ok := c.perfData[counter.name]; ok {
			*counter.figure(&read) += vm.Query().Uint(address, 8)
			*counter.figure(p) = *counter.figure(&read)
		}
	}

	// A large code cache takes milliseconds to walk, so a run of collections shares one walk.
	if start := time.Now(); start.After(c.codeDue) {
		const restPerWalk = 500
		if code, err := codeCacheBytes(vm.Query()); err == nil {
			c.code = code
		}
		c.codeDue = start.Add(restPerWalk * time.Since(start))
	}
	p.CompiledCode = c.code
}

func residentBytes() uint64 {
	var mapped, resident uint64
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &mapped, &resident)
	return resident * uint64(os.Getpagesize())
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

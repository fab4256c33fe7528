package attach

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// DumpPlan is what a heap dump is expected to cost.
type DumpPlan struct {
	HeapUsed, MaxHeap uint64 // MaxHeap is 0 if unknown
	// These assume that all of the heap in use is live, and made of small objects.
	Size  uint64
	Pause time.Duration

	Folder string   // as the caller sees it
	Swept  []string // the folders of killed runs, which have been deleted
}

// DumpOptions says where a dump goes, and who is told of it.
type DumpOptions struct {
	Place    string         // a folder as the JVM sees it; if empty, the first that suits of /tmp, /var/tmp and its working folder
	Announce func(DumpPlan) // is called before the JVM is stopped
	Progress func(done float64)
}

const (
	// pausePerGB was measured on two cores: the full collection, and writing the dump.
	pausePerGB = 5 * time.Second
	// A dump has 25 bytes of head for each object and 8 for each reference, so it is larger than the heap.
	likelyGrowth, largestGrowth = 1.5, 2.5
	// From segmentsRelease on, a JVM writes segments and then copies them into the dump.
	segmentsRelease = 22
	// dumpReserve is for the symbols and classes, and for others who write to the same disk.
	dumpReserve = 128 << 20
)

// Dump has the JVM write its own heap dump, of the live objects, into a private folder. It returns the file
// open and already deleted. When ctx ends, the folder is deleted too, though the JVM cannot be stopped from going on.
func (j *JVM) Dump(ctx context.Context, options DumpOptions) (file *os.File, err error) {
	plan, space, err := j.planDump(ctx)
	if err != nil {
		return nil, err
	}
	places := j.dumpPlaces()
	for _, place := range append(places, options.Place) {
		if place != "" {
			plan.Swept = append(plan.Swept, j.sweepDumps(place)...)
		}
	}
	if options.Place != "" {
		places = []string{options.Place}
	}
	folder, err := j.firstDumpFolder(places, space)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err = errors.Join(err, folder.remove()); err != nil && file != nil {
			file, _ = nil, file.Close()
		}
	}()
	plan.Folder = j.HostPath(folder.path)
	options.Announce(plan)

	name := path.Join(folder.path, "heap.hprof")
	done := make(chan error)
	go func() { done <- j.writeDump(ctx, name) }()
	for ticks := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-ticks:
			options.Progress(min(float64(folder.size())/float64(plan.Size), 0.99))
		case err := <-done:
			if err != nil {
				return nil, err
			}
			return j.OpenFile(name)
		}
	}
}

// ErrNoDumpPlace is matched by the error for a JVM none of whose folders can take a dump.
var ErrNoDumpPlace = errors.New("no folder for the heap dump")

func (j *JVM) firstDumpFolder(places []string, space uint64) (*dumpFolder, error) {
	var reasons []error
	for _, place := range places {
		folder, err := j.newDumpFolder(place, space)
		if err == nil {
			return folder, nil
		}
		reasons = append(reasons, fmt.Errorf("  %s: %w", place, err))
	}
	return nil, fmt.Errorf("JVM %d has %w, which may need %s on a disk:\n%w", j.PID, ErrNoDumpPlace, humanize.Bytes(space), errors.Join(reasons...))
}

func (j *JVM) writeDump(ctx context.Context, name string) error {
	answer, err := j.call(ctx, "dumpheap", [3]string{name, "-live"})
	if err == nil && (answer.code != 0 || !strings.Contains(answer.text, "Heap dump file created")) {
		err = fmt.Errorf("JVM %d could not write its heap dump: %s", j.PID, oneLine(answer.text))
	}
	return err
}

var (
	maxHeapFlag = regexp.MustCompile(`MaxHeapSize=(\d+)`)
	vmRelease   = regexp.MustCompile(`JDK (\d+)`)
	// Shenandoah puts the number first. The percentages of single spaces match neither form.
	heapUsed = regexp.MustCompile(`used (\d+)([BKMG])|(\d+)([BKMG]) used`)
)

// planDump also returns how much disk space to ask for. None of its commands stops the JVM.
func (j *JVM) planDump(ctx context.Context) (plan DumpPlan, space uint64, err error) {
	version, err := j.Jcmd(ctx, "VM.version")
	if err != nil {
		return plan, 0, err
	}
	flag, _ := j.call(ctx, "printflag", [3]string{"MaxHeapSize"})
	plan.MaxHeap = firstNumber(maxHeapFlag, flag.text)
	info, _ := j.Jcmd(ctx, "GC.heap_info") // early builds of JDK 8 lack it
	if plan.HeapUsed = parseHeapUsed(info); plan.HeapUsed == 0 {
		status, err := j.proc.NewStatus()
		if err != nil {
			return plan, 0, err
		}
		plan.HeapUsed = status.VmRSS + status.VmSwap
	}
	used := float64(plan.HeapUsed)
	plan.Size, plan.Pause = uint64(likelyGrowth*used), time.Duration(used/1e9*float64(pausePerGB))
	if space = uint64(largestGrowth * used); firstNumber(vmRelease, version) >= segmentsRelease {
		space += plan.Size
	}
	return plan, space + dumpReserve, ctx.Err()
}

func firstNumber(pattern *regexp.Regexp, text string) (number uint64) {
	if match := pattern.FindStringSubmatch(text); match != nil {
		number, _ = strconv.ParseUint(match[1], 10, 64)
	}
	return number
}

// parseHeapUsed adds up the generations in the answer to GC.heap_info. It returns 0 if it finds none.
func parseHeapUsed(info string) (bytes uint64) {
	heap, _, _ := strings.Cut(info, "Metaspace")
	for _, match := range heapUsed.FindAllStringSubmatch(heap, -1) {
		number, _ := strconv.ParseUint(match[1]+match[3], 10, 64)
		bytes += number << (10 * strings.Index("BKMG", match[2]+match[4]))
	}
	return bytes
}

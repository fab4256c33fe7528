package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

// gcLog follows the JVM's log of safepoints and marking phases.
type gcLog struct {
	*os.File
}

// logged is what the JVM logged during one step, in nanoseconds.
type logged struct {
	pauses   readings // time at each safepoint, by operation
	reaching series   // time to reach each safepoint
	marking  float64  // concurrent marking
	stalls   series   // each wait of a thread for ZGC
}

func (b *bench) startLogged(ctx context.Context, h heap, options ...string) (*subject, gcLog, error) {
	s, err := b.start(ctx, h, append(options, "-Xlog:safepoint,gc,gc+marking,gc+phases:file=gc.log:none:filecount=0")...)
	if err != nil {
		return nil, gcLog{}, err
	}
	file, err := os.Open(filepath.Join(s.Dir, "gc.log"))
	if err != nil {
		s.close()
	}
	return s, gcLog{file}, err
}

var (
	safepointLine = regexp.MustCompile(`Safepoint "(\w+)".* Reaching safepoint: (\d+) ns.* At safepoint: (\d+) ns`)
	// ZGC's and Shenandoah's name for the phase.
	markingLine = regexp.MustCompile(`(?m)(?:Concurrent Mark|Concurrent marking(?: \(.*\))?) ([\d.]+)ms$`)
	g1Marking   = regexp.MustCompile(`Concurrent Mark From Roots ([\d.]+)ms`)
	stallLine   = regexp.MustCompile(`(?m)^Allocation Stall \(.*\) ([\d.]+)ms$`)
)

// during returns what was logged while step ran.
func (l gcLog) during(step func() error) (logged, error) {
	if _, err := l.Seek(0, io.SeekEnd); err != nil {
		return logged{}, err
	}
	if err := step(); err != nil {
		return logged{}, err
	}
	time.Sleep(10 * time.Millisecond) // a safepoint is logged after the application has resumed
	text, err := io.ReadAll(l)
	return parseLog(string(text)), err
}

func parseLog(text string) logged {
	number := func(digits string) float64 {
		value, _ := strconv.ParseFloat(digits, 64)
		return value
	}
	result := logged{pauses: readings{}}
	for _, match := range safepointLine.FindAllStringSubmatch(text, -1) {
		result.reaching = append(result.reaching, number(match[2]))
		result.pauses.add(match[1], number(match[3]))
	}
	// G1 also logs a "Concurrent Mark" of its own, which includes this phase and Remark.
	phases := g1Marking.FindAllStringSubmatch(text, -1)
	if phases == nil {
		phases = markingLine.FindAllStringSubmatch(text, -1)
	}
	for _, match := range phases {
		result.marking += number(match[1]) * millisecond
	}
	for _, match := range stallLine.FindAllStringSubmatch(text, -1) {
		result.stalls = append(result.stalls, number(match[1])*millisecond)
	}
	return result
}

func (l logged) totalPause() (total float64) {
	for _, pauses := range l.pauses {
		for _, pause := range pauses {
			total += pause
		}
	}
	return total
}

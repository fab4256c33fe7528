package jvmrun

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/snapshot"
)

// Count is a number of objects and their shallow size.
type Count struct {
	Objects uint64 `json:"objects"`
	Bytes   uint64 `json:"bytes"`
}

// Plus returns the sum of two counts.
func (c Count) Plus(d Count) Count { return Count{c.Objects + d.Objects, c.Bytes + d.Bytes} }

// Histogram is a count for each class, by its javaname.Stable. Classes of one name add up,
// whatever their loader.
type Histogram map[string]Count

// Add counts objects of a class.
func (h Histogram) Add(sourceName string, count Count) {
	name := javaname.Stable(sourceName)
	h[name] = h[name].Plus(count)
}

// Total is the sum over all classes.
func (h Histogram) Total() (total Count) {
	for _, count := range h {
		total = total.Plus(count)
	}
	return total
}

// HistogramOf returns a snapshot's classes.
func HistogramOf(s *snapshot.Snapshot) Histogram {
	h := Histogram{}
	for _, row := range s.Classes {
		h.Add(row.Class.Name, Count{row.Objects, row.Bytes})
	}
	return h
}

var (
	classRow = regexp.MustCompile(`(?m)^ *\d+: +(\d+) +(\d+)  (.+?)(?: \([\w.]+(?:@[^ )]*)?\))?$`)
	totalRow = regexp.MustCompile(`(?m)^Total +(\d+) +(\d+)$`)
)

// ParseHistogram reads the output of GC.class_histogram, and checks the rows against its total.
func ParseHistogram(text string) (Histogram, error) {
	h := Histogram{}
	for _, row := range classRow.FindAllStringSubmatch(text, -1) {
		h.Add(javaname.Source(row[3]), parseCount(row))
	}
	if total := totalRow.FindStringSubmatch(text); total == nil || parseCount(total) != h.Total() {
		return nil, fmt.Errorf("not a whole class histogram: %.200q", text)
	}
	return h, nil
}

func parseCount(row []string) Count {
	// The patterns let only digits through, and an overflow fails the check against the total.
	objects, _ := strconv.ParseUint(row[1], 10, 64)
	bytes, _ := strconv.ParseUint(row[2], 10, 64)
	return Count{objects, bytes}
}

// Jcmd runs a diagnostic command in the JVM.
func (p *Process) Jcmd(ctx context.Context, command string) (string, error) {
	jvm, err := attach.Open(p.PID)
	if err != nil {
		return "", err
	}
	defer jvm.Close()
	return jvm.Jcmd(ctx, command)
}

// Histogram is the JVM's own count of its live objects. Most collectors run a full GC for it.
func (p *Process) Histogram(ctx context.Context) (Histogram, error) {
	text, err := p.Jcmd(ctx, "GC.class_histogram")
	if err != nil {
		return nil, err
	}
	return ParseHistogram(text)
}

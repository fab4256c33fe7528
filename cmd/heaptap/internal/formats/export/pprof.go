// Package export writes histories in other tools' formats.
package export

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

// Pprof writes a snapshot as a gzipped pprof heap profile. Each class is a leaf, under each field
// that was measured to hold a part of it, and on its own for the rest. If the snapshot has allocation sites, the profile also has
// alloc_objects and alloc_space, by stack.
func Pprof(w io.Writer, e *snapshot.Entry) error {
	s, err := e.Load(snapshot.Classes | snapshot.References | snapshot.Holdings | snapshot.Sites)
	if err != nil {
		return err
	}
	sampleTypes := []string{"inuse_objects", "inuse_space"}
	if len(s.Sites) > 0 {
		sampleTypes = append(sampleTypes, "alloc_objects", "alloc_space")
	}
	b := newProfile(e, len(s.Classes), sampleTypes...)
	shares := leaks.Shares(s)
	for _, class := range slices.Sorted(maps.Keys(shares)) {
		for _, share := range shares[class] {
			values := make([]int64, len(sampleTypes))
			values[0], values[1] = int64(share.Objects), int64(share.Bytes)
			b.add(class, holders(share.Path, class), values...)
		}
	}
	for _, site := range s.Sites {
		b.addSite(site, 0, 0, int64(site.Objects), int64(site.Bytes))
	}
	return b.write(w)
}

// PprofSites writes a snapshot's allocation sites as a gzipped pprof heap profile.
// Each class is a leaf, under the stack that allocated it.
func PprofSites(w io.Writer, e *snapshot.Entry) error {
	s, err := e.Load(snapshot.Sites)
	if err != nil {
		return err
	}
	b := newProfile(e, len(s.Sites), "alloc_objects", "alloc_space", "inuse_objects", "inuse_space")
	for _, site := range s.Sites {
		b.addSite(site, int64(site.Objects), int64(site.Bytes), int64(site.LiveObjects), int64(site.LiveBytes))
	}
	return b.write(w)
}

// holders lists the steps of a path that lead to class, innermost first.
func holders(path leaks.Path, class string) []string {
	var frames []string
	for _, step := range slices.Backward(path) {
		if name := step.Name(); name != class {
			frames = append(frames, name)
		}
	}
	return frames
}

type profileBuilder struct {
	*profile.Profile
	locations map[string]*profile.Location
	functions map[[2]string]*profile.Function // of stack frames, by name and file
}

func newProfile(e *snapshot.Entry, samples int, sampleTypes ...string) *profileBuilder {
	p := &profile.Profile{
		DefaultSampleType: "inuse_space",
		PeriodType:        &profile.ValueType{Type: "space", Unit: "bytes"},
		Period:            1,
		TimeNanos:         e.Time.UnixNano(),
		// The flags tell pprof that there is no binary to look for.
		Mapping: []*profile.Mapping{{ID: 1, File: javaname.Printable(e.Header.Main), HasFunctions: true, HasFilenames: true, HasLineNumbers: true}},
	}
	for _, name := range sampleTypes {
		unit := "count"
		if strings.HasSuffix(name, "_space") {
			unit = "bytes"
		}
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: unit})
	}
	return &profileBuilder{p, make(map[string]*profile.Location, 2*samples), map[[2]string]*profile.Function{}}
}

// write is Profile.Write with a faster gzip.
func (b *profileBuilder) write(w io.Writer) error {
	zipped := gzip.NewWriter(w)
	return errors.Join(b.WriteUncompressed(zipped), zipped.Close())
}

func (b *profileBuilder) add(leaf string, callers []string, values ...int64) *profile.Sample {
	sample := &profile.Sample{Value: values, Location: append(make([]*profile.Location, 0, 1+len(callers)), b.location(leaf))}
	for _, frame := range callers {
		sample.Location = append(sample.Location, b.location(frame))
	}
	b.Sample = append(b.Sample, sample)
	return sample
}

func (b *profileBuilder) addSite(site snapshot.Site, values ...int64) {
	class := javaname.Stable(site.Class)
	if site.Kind == snapshot.OffHeapSite {
		class = "off-heap"
	}
	sample := b.add(class, site.Stack, values...)
	if site.Thread != "" {
		sample.Label = map[string][]string{"thread": {javaname.Printable(site.Thread)}}
	}
}

func (b *profileBuilder) location(frame string) *profile.Location {
	if location := b.locations[frame]; location != nil {
		return location
	}
	name, file, line := splitFrame(javaname.Printable(frame)) // pprof prints names as they are
	key := [2]string{name, file}
	function := b.functions[key]
	if function == nil {
		// Without a SystemName, pprof does not shorten the name as if it were C++.
		function = &profile.Function{ID: uint64(len(b.Function) + 1), Name: name, Filename: file}
		if b.Function = append(b.Function, function); file != "" {
			b.functions[key] = function
		}
	}
	location := &profile.Location{ID: uint64(len(b.Location) + 1), Mapping: b.Mapping[0], Line: []profile.Line{{Function: function, Line: line}}}
	b.locations[frame], b.Location = location, append(b.Location, location)
	return location
}

// splitFrame takes "a.B.method(B.java:12)" apart. Any other text is all name.
func splitFrame(frame string) (name, file string, line int64) {
	open := strings.LastIndexByte(frame, '(')
	if open <= 0 || frame[open-1] == ' ' || !strings.HasSuffix(frame, ")") {
		return frame, "", 0
	}
	file, number, _ := strings.Cut(frame[open+1:len(frame)-1], ":")
	line, _ = strconv.ParseInt(number, 10, 64) // 0 means unknown
	return frame[:open], file, line
}

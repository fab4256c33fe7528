package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// alert is a limit that was passed, or an OutOfMemoryError.
type alert struct {
	subject
	bytes, limit uint64
	archive      string
	message      string
}

// subject is what an alert is about.
type subject struct {
	kind  string // "class", "heap", "metaspace" or "oom"
	class string
}

// alerts compares each snapshot with the limits.
type alerts struct {
	raised map[subject]uint64 // with the limit that it passed
	sizes  map[string]uint64  // of the last snapshot's classes, while the top line is on
}

// check returns the alerts that a snapshot raises. One that was raised before comes again only
// after its subject has fallen below half its limit, or that limit has changed.
func (a *alerts) check(s *snapshot.Snapshot, settings options.Options, maxHeap uint64) (raised []alert) {
	before := a.raised
	a.raised = map[subject]uint64{}
	passes := func(about subject, bytes, limit uint64) bool {
		known := before[about] == limit
		if limit == 0 || bytes < limit/2 || (bytes < limit && !known) {
			return false
		}
		a.raised[about] = limit
		return !known
	}
	share := func(bytes uint64) string {
		return fmt.Sprintf("%s, %d%% of the maximum heap", humanize.IBytes(bytes), bytes*100/maxHeap)
	}

	var live uint64
	for _, row := range s.Classes {
		live += row.Bytes
	}
	limit := maxHeap * uint64(settings.AlertClass) / 100
	if limit > 0 && live >= limit/2 {
		for name, bytes := range sizesByName(s) {
			if about := (subject{"class", name}); passes(about, bytes, limit) {
				raised = append(raised, alert{subject: about, bytes: bytes, limit: limit, message: name + " takes " + share(bytes)})
			}
		}
	}
	limit = maxHeap * uint64(settings.AlertHeap) / 100
	if about := (subject{kind: "heap"}); passes(about, live, limit) {
		raised = append(raised, alert{subject: about, bytes: live, limit: limit, message: "live objects take " + share(live)})
	}
	used, limit := s.Process.Metaspace, settings.AlertMetaspace
	if about := (subject{kind: "metaspace"}); passes(about, used, limit) {
		message := fmt.Sprintf("metaspace takes %s, past the limit of %s", humanize.IBytes(used), humanize.IBytes(limit))
		raised = append(raised, alert{subject: about, bytes: used, limit: limit, message: message})
	}
	return raised
}

// sizesByName adds up the classes that several loaders define.
func sizesByName(s *snapshot.Snapshot) map[string]uint64 {
	sizes := make(map[string]uint64, len(s.Classes))
	for _, row := range s.Classes {
		sizes[javaname.Stable(row.Class.Name)] += row.Bytes
	}
	return sizes
}

// topLine lists the largest classes with their growth, or is empty if that is off.
func (a *alerts) topLine(s *snapshot.Snapshot, count int) string {
	before := a.sizes
	if a.sizes = nil; count == 0 {
		return ""
	}
	sizes := sizesByName(s)
	a.sizes = sizes

	names := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int {
		return cmp.Or(cmp.Compare(sizes[b], sizes[a]), strings.Compare(a, b))
	})
	names = names[:min(len(names), count)]
	for i, name := range names {
		names[i] = name + " " + humanize.IBytes(sizes[name])
		if change := int64(sizes[name] - before[name]); before != nil && change >= 0 {
			names[i] += " (+" + humanize.IBytes(uint64(change)) + ")"
		} else if before != nil {
			names[i] += " (-" + humanize.IBytes(uint64(-change)) + ")"
		}
	}
	return "top: " + strings.Join(names, ", ")
}

// raise logs an alert and runs the user's command.
func (s *session) raise(a alert) {
	logf("alert: %s", a.message)
	command := s.options().AlertCommand
	if command == "" {
		return
	}
	// The details go in the environment, where a class's name cannot become shell syntax.
	err := startCommand(command, []string{
		"HEAPTAP_ALERT=" + a.kind,
		"HEAPTAP_MESSAGE=" + javaname.Printable(a.message),
		"HEAPTAP_CLASS=" + javaname.Printable(a.class),
		fmt.Sprint("HEAPTAP_BYTES=", a.bytes),
		fmt.Sprint("HEAPTAP_LIMIT=", a.limit),
		fmt.Sprint("HEAPTAP_PID=", s.header.PID),
		"HEAPTAP_FILE=" + s.sink.file(),
		"HEAPTAP_ARCHIVE=" + a.archive,
	})
	if err != nil {
		logf("cannot run alert_command: %v", err)
	}
}

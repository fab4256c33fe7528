package options

import (
	"errors"
	"slices"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

// Option is a row of the table of options.
type Option struct {
	Name    string
	Default string
	Help    string // Markdown
	Fixed   bool   // it cannot change while the agent runs

	set func(*Options, string) error
}

//go:generate go test -run TestManual -update

// A new option is a row here and a field of Options; `go generate` then updates the manual.
var table = []Option{
	{
		Name: "file", Default: "heaptap-%p.htap", Fixed: true,
		Help: "The snapshot file. It has mode 0600 and is created with its first record; a restart or a new attach appends to it.",
		set:  field(parsePath, func(o *Options) *string { return &o.File }),
	},
	{
		Name: "max_size", Default: "256m", Fixed: true,
		Help: "The most disk space for the snapshot file, its rotated parts and the files of earlier runs, or `off`. The shortest runs are removed first.",
		set:  field(orOff(parseFileLimit), func(o *Options) *uint64 { return &o.MaxSize }),
	},
	{
		Name: "refs", Default: "sampled",
		Help: "References between classes: `off`, `sampled` or `exact`. With `sampled`, as few as one snapshot in 16 has them, while the heap is steady or collections are under 10 s apart.",
		set: field(oneOf("off, sampled, exact", snapshot.RefsOff, snapshot.RefsSampled, snapshot.RefsExact),
			func(o *Options) *snapshot.RefsMode { return &o.Refs }),
	},
	{
		Name: "interval", Default: "15m",
		Help: "Ask G1 or ZGC for a concurrent cycle when the newest snapshot is this old, or `off`. " +
			"That is never a full GC and never clears soft references. The walk engine has a timer only if you set this.",
		set: field(orOff(parseInterval), func(o *Options) *time.Duration { return &o.Interval }),
	},
	{
		Name: "force", Default: off,
		Help: "`on` lets `interval` force a collection on the other collectors: a full GC on Serial and Parallel, " +
			"and a cycle that clears soft references on Shenandoah. It also lets `graph=growth` pause where it cannot fork, as on ZGC.",
		set: field(parseSwitch, func(o *Options) *bool { return &o.Force }),
	},
	{
		Name: "sigquit", Default: off,
		Help: "`on` takes a snapshot on SIGQUIT (`kill -3`), forcing a collection if it must.",
		set:  field(parseSwitch, func(o *Options) *bool { return &o.SIGQUIT }),
	},
	{
		Name: "engine", Default: "auto", Fixed: true,
		Help: "`hook` listens to the collector. `walk` stops the application for a full GC and a JVMTI heap walk, " +
			"on request only. `auto` is the first of them that works.",
		set: field(oneOf("auto, hook, walk", Auto, Hook, Walk), func(o *Options) *Engine { return &o.Engine }),
	},
	{
		Name: "debug_file", Fixed: true,
		Help: "The debug file of a stripped libjvm.so, if it is not where the distribution puts it.",
		set:  field(parsePath, func(o *Options) *string { return &o.DebugFile }),
	},
	{
		Name: "alloc", Default: off,
		Help: "`on` samples allocations with their stacks. A size window such as `64k..128k` or `1m..` keeps to those sizes. Needs JDK 11 or later, but not 21.0.0 or 21.0.1.",
		set:  field(orOff(parseSizeRange), func(o *Options) *SizeRange { return &o.Alloc }),
	},
	{
		Name: "alloc_exact", Default: off, Fixed: true,
		Help: "`on` makes `alloc` count every allocation, at a high cost. A size such as `64k` does so from that size up, for much less.",
		set:  field(orOff(parseOnOrSize), func(o *Options) *uint64 { return &o.AllocExact }),
	},
	{
		Name: "offheap", Default: off,
		Help: "`on` replaces and counts Unsafe's native allocations, which include direct buffers.",
		set:  field(parseSwitch, func(o *Options) *bool { return &o.OffHeap }),
	},
	{
		Name: "monitors", Default: off,
		Help: "`on` counts the waits for contended monitors, by class.",
		set:  field(parseSwitch, func(o *Options) *bool { return &o.Monitors }),
	},
	{
		Name: "calls", Default: off,
		Help: "Count the calls of these methods exactly, such as `a.Pool.acquire+a.Pool.release`.",
		set:  field(orOff(parseMethods), func(o *Options) *[]Method { return &o.Calls }),
	},
	{
		Name: "log", Default: "stderr", Fixed: true,
		Help: "A file for the agent's messages and alerts, or `stderr`.",
		set:  field(parseLog, func(o *Options) *string { return &o.Log }),
	},
	{
		Name: "top", Default: off,
		Help: "After each snapshot, log one line with this many of the largest classes.",
		set:  field(orOff(parseUpTo(100, "")), func(o *Options) *int { return &o.Top }),
	},
	{
		Name: "alert_class", Default: "50%",
		Help: "Alert when one class's live objects take this share of the maximum heap, or `off`.",
		set:  field(orOff(parseUpTo(100, "%")), func(o *Options) *int { return &o.AlertClass }),
	},
	{
		Name: "alert_heap", Default: "90%",
		Help: "Alert when all live objects take this share of what the heap can hold, or `off`.",
		set:  field(orOff(parseUpTo(100, "%")), func(o *Options) *int { return &o.AlertHeap }),
	},
	{
		Name: "alert_metaspace", Default: off,
		Help: "Alert when metaspace reaches this size.",
		set:  field(orOff(ParseSize), func(o *Options) *uint64 { return &o.AlertMetaspace }),
	},
	{
		Name: "alert_deadlock", Default: off,
		Help: "`on` alerts when threads deadlock on monitors or `java.util.concurrent` locks.",
		set:  field(parseSwitch, func(o *Options) *bool { return &o.AlertDeadlock }),
	},
	{
		Name: "alert_command", Default: off,
		Help: "A command for `/bin/sh` to run at each alert, with the details in its environment, or `off`.",
		set:  field(orOff(parseText), func(o *Options) *string { return &o.AlertCommand }),
	},
	{
		Name: "archive", Default: BesideFile,
		Help: "The archive to write at the first OutOfMemoryError, or `off`. `auto` is the snapshot file's name with `-oom.zip` for its extension.",
		set:  field(orOff(parseArchive), func(o *Options) *string { return &o.Archive }),
	},
	{
		Name: "kill", Default: off,
		Help: "`on` kills the JVM at the first OutOfMemoryError, once the archive and any heap dump are written.",
		set:  field(parseSwitch, func(o *Options) *bool { return &o.Kill }),
	},
	{
		Name: "graph", Default: "oom",
		Help: "When to take an object graph unasked. `oom`: at the first OutOfMemoryError that finds the heap full, and once when a full collection " +
			"raises the heap alert; neither forks. `growth`: also a forked one whenever the live heap has grown by a quarter, " +
			"and when the least of six snapshots in a row sets a record by 1%, as that of the first six does. Or `off`.",
		set: field(oneOf("oom, growth, off", GraphOnOutOfMemory, GraphOnGrowth, GraphOff), func(o *Options) *GraphMode { return &o.Graph }),
	},
	{
		Name: "graph_pause", Default: "10s",
		Help: "The longest pause for such a graph. One that is expected to take longer is not begun.",
		set:  field(parsePause, func(o *Options) *time.Duration { return &o.GraphPause }),
	},
	{
		Name: "graph_size", Default: "1g",
		Help: "The most disk space for such graphs, those in archives and those of earlier runs included. It is apart from `max_size`.",
		set:  field(ParseSize, func(o *Options) *uint64 { return &o.GraphSize }),
	},
	{
		Name: confKey,
		Help: "A file of `key=value` lines, or a HeapStats `heapstats.conf`. The other options override it.",
		set:  func(*Options, string) error { return errors.New("a conf file cannot name another") },
	},
}

// All returns the table of options.
func All() []Option { return slices.Clone(table) }

// Names returns the name of every option.
func Names() []string {
	names := make([]string, len(table))
	for i, row := range table {
		names[i] = row.Name
	}
	return names
}

func find(name string) (Option, bool) {
	i := slices.IndexFunc(table, func(row Option) bool { return row.Name == name })
	if i < 0 {
		return Option{}, false
	}
	return table[i], true
}

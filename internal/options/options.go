// Package options reads the agent's options. One table feeds the parser, the help and the manual.
package options

import (
	"fmt"
	"strings"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

// Options is the agent's settings. A zero limit, share or interval means off.
type Options struct {
	File      string // with %p and %t not yet replaced, as in Log and Archive
	MaxSize   uint64
	Refs      snapshot.RefsMode
	Interval  time.Duration
	Force     bool
	SIGQUIT   bool
	Engine    Engine
	DebugFile string

	Alloc      SizeRange
	AllocExact uint64 // the size from which every allocation is counted
	OffHeap    bool
	Monitors   bool
	Calls      []Method

	Log            string
	Top            int
	AlertClass     int // percent of the maximum heap
	AlertHeap      int
	AlertMetaspace uint64
	AlertDeadlock  bool
	AlertCommand   string
	Archive        string
	Kill           bool

	Graph      GraphMode
	GraphPause time.Duration
	GraphSize  uint64

	// Ignored is the keys of a heapstats.conf that have no counterpart.
	Ignored []string

	given map[string]string // the options that were set, as they were written
}

// SizeRange is the sizes from Min to Max bytes, both included.
type SizeRange struct{ Min, Max uint64 }

// Engine is a way to count objects.
type Engine string

// The engines.
const (
	Auto Engine = "auto"
	Hook Engine = "hook"
	Walk Engine = "walk"
)

// GraphMode says when the agent takes an object graph that nobody asked for.
type GraphMode uint8

// The modes. Each includes the one before.
const (
	GraphOff           GraphMode = iota
	GraphOnOutOfMemory           // and at the heap alert
	GraphOnGrowth
)

// BesideFile is the Archive that is named after the snapshot file.
const BesideFile = "auto"

// maxText bounds an options string and a conf file.
const maxText = 1 << 20

// Defaults returns the settings of an agent that was given no options.
func Defaults() Options {
	var o Options
	for _, row := range table {
		if row.Default == "" {
			continue
		}
		if err := row.set(&o, row.Default); err != nil {
			panic(fmt.Sprintf("the default of %s: %v", row.Name, err))
		}
	}
	return o
}

// Parse reads options as they follow -agentpath, and the conf file that they name.
func Parse(text string) (Options, error) { return Defaults().with(text, readConf) }

// Check is Parse for options that are meant for another process: it opens no conf file.
func Check(text string) error {
	_, err := Defaults().with(text, func(string) ([]setting, error) { return nil, nil })
	return err
}

// Update returns the settings of a running agent after a change.
func (o Options) Update(text string) (Options, error) {
	updated, err := o.with(text, readConf)
	if err != nil {
		return o, err
	}
	for _, row := range table {
		if row.Fixed && updated.value(row) != o.value(row) {
			return o, fmt.Errorf("option %s cannot change while the agent runs; detach, then attach with it", row.Name)
		}
	}
	return updated, nil
}

// Given reports whether the user set an option, even if only to its default.
func (o Options) Given(name string) bool {
	_, ok := o.given[name]
	return ok
}

// String lists the options that were set.
func (o Options) String() string {
	var pairs []string
	for _, row := range table {
		if o.Given(row.Name) {
			pairs = append(pairs, row.Name+"="+o.value(row))
		}
	}
	return strings.Join(pairs, ",")
}

func (o Options) value(row Option) string {
	if value, ok := o.given[row.Name]; ok {
		return value
	}
	return row.Default
}

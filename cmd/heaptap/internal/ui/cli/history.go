package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/history"
	"github.com/heaptap/heaptap/snapshot"
)

// maxDamageLines keeps a badly damaged file from burying the output.
const maxDamageLines = 10

// withHistory opens path for use, and afterwards says on stderr what had to be skipped.
func withHistory(cmd *cobra.Command, path string, use func(*snapshot.History) error) error {
	h, err := history.Open(path)
	if errors.Is(err, snapshot.ErrForeign) && graphs.Is(path) {
		return fmt.Errorf("%s is a graph or heap dump, and `%s` reads a history of snapshots; try `heaptap holders` or `heaptap histo`", path, cmd.CommandPath())
	} else if err != nil {
		return err
	}
	err = use(h)
	damage := h.Damage()
	for _, d := range damage[:min(len(damage), maxDamageLines)] {
		warnf(cmd, "warning: %v", d)
	}
	if len(damage) > maxDamageLines {
		warnf(cmd, "warning: %d more places are damaged", len(damage)-maxDamageLines)
	}
	return errors.Join(err, h.Close())
}

// snapshotsOf returns the entries of h, or an error that says why there are none.
func snapshotsOf(h *snapshot.History) ([]*snapshot.Entry, error) {
	entries := h.Entries()
	switch {
	case len(entries) > 0:
		return entries, nil
	case len(h.Damage()) > 0:
		return nil, fmt.Errorf("%s has no whole snapshot: it is cut short or damaged; if it is a copy, copy it again", h.Name())
	}
	return nil, fmt.Errorf("%s has no snapshot yet; one is taken at each full collection or marking cycle, or by `heaptap snapshot PID`", h.Name())
}

// atFlag names a snapshot: from 1, or from -1 for the newest. It is 0 until it is given.
type atFlag int

// addAtFlag adds --at, which is the newest snapshot by default.
func addAtFlag(cmd *cobra.Command) *atFlag {
	return addSnapshotFlag(cmd, "at", "use snapshot `N` of heaptap list; -2 is the one before the newest (default: the newest)")
}

func addSnapshotFlag(cmd *cobra.Command, name, usage string) *atFlag {
	at := new(atFlag)
	cmd.Flags().Var(at, name, usage)
	return at
}

func (at *atFlag) String() string { return strconv.Itoa(int(*at)) }
func (at *atFlag) Type() string   { return "int" }

func (at *atFlag) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n == 0 {
		return errors.New("snapshots count from 1, or back from -1")
	}
	*at = atFlag(n)
	return nil
}

// load decodes the chosen snapshot, or else the newest that is not damaged.
func (at *atFlag) load(h *snapshot.History, parts snapshot.Parts) (*snapshot.Entry, *snapshot.Snapshot, error) {
	entries, err := snapshotsOf(h)
	if err != nil {
		return nil, nil, err
	}
	if *at == 0 {
		slices.Reverse(entries)
		if parts&snapshot.References != 0 {
			entries = entries[lackingReferences(h.RunOf(entries[0].Header)):]
		}
		return loadFirst(h, entries, parts)
	}
	i := int(*at) - 1
	if *at < 0 {
		i = len(entries) + int(*at)
	}
	if i < 0 || i >= len(entries) {
		return nil, nil, fmt.Errorf("%s has no snapshot %d: they count from 1 to %d", h.Name(), *at, len(entries))
	}
	return loadFirst(h, entries[i:i+1], parts)
}

// lackingReferences counts the snapshots after a run's newest with references, or returns 0 if references
// are off.
func lackingReferences(run *snapshot.Run) int {
	for n := 0; run != nil && n < min(snapshot.ReferencePeriod, len(run.Entries)); n++ {
		if run.Entries[len(run.Entries)-1-n].Refs != snapshot.RefsOff {
			return n
		}
	}
	return 0
}

// loadFirst decodes the first of the candidates that is not damaged.
func loadFirst(h *snapshot.History, candidates []*snapshot.Entry, parts snapshot.Parts) (*snapshot.Entry, *snapshot.Snapshot, error) {
	for _, e := range candidates {
		if s, err := e.Load(parts); err == nil {
			return e, s, nil
		}
	}
	return nil, nil, fmt.Errorf("%s: snapshot %d is damaged; choose another from `heaptap list`", h.Name(), candidates[0].Index)
}

// describeSnapshot is a snapshot's line above a table.
func describeSnapshot(e *snapshot.Entry) string {
	if graphs.IsCensus(e) {
		return fmt.Sprintf("%s, taken %s", e.Cause, e.Time.Local().Format(time.DateTime))
	}
	kind := e.Kind.String()
	if e.Cause != "" {
		kind += ", " + e.Cause
	}
	return fmt.Sprintf("snapshot %d at %s (%s)", e.Index, e.Time.Local().Format(time.DateTime), kind)
}

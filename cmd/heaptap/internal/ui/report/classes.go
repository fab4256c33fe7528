package report

import (
	"cmp"
	"slices"

	"github.com/heaptap/heaptap/snapshot"
)

// columnBudget is the most that the columns take before compression. With base64 and the rest of
// the page, it keeps a week of history under 10 MB.
const columnBudget = 6 << 20

// classTable gathers every class's counts over time, by Class.Index, so classes with one stable name are one class.
type classTable struct {
	names   []string
	columns []column
	current []counts
}

// cover makes room for the classes that a history has decoded so far.
func (t *classTable) cover(names []string) {
	added := len(names) - len(t.names)
	t.names, t.columns, t.current = names, append(t.columns, make([]column, added)...), append(t.current, make([]counts, added)...)
}

func (t *classTable) add(position int, rows []snapshot.ClassCount) {
	clear(t.current)
	for _, row := range rows {
		sum := &t.current[row.Class.Index]
		sum.objects += int64(row.Objects)
		sum.bytes += int64(row.Bytes)
	}
	for id, now := range t.current {
		t.columns[id].set(position, now)
	}
}

// pack fits the columns into a budget, and returns the snapshots at which every class is known.
//
// No count is ever rounded. If there are too many, the suspects and the largest classes keep every
// snapshot, and the others keep evenly spaced ones, the first and the newest among them.
func (t *classTable) pack(snapshots, budget int, suspects []string) (packed classColumns, encoded []byte, complete []int) {
	thinned, snapshotCost := t.chooseThinned(budget, suspects)
	kept := snapshots
	if snapshotCost > 0 {
		kept = min(snapshots, max(2, budget/2/snapshotCost))
	}
	for i := range kept {
		complete = append(complete, i*(snapshots-1)/max(1, kept-1))
	}

	packed = classColumns{Names: append([]string{}, t.names...), Lengths: []int{}, Thinned: thinned}
	for id, column := range t.columns {
		if thinned[id] {
			column = column.thin(complete)
		}
		packed.Lengths = append(packed.Lengths, len(column.encoded))
		encoded = append(encoded, column.encoded...)
	}
	return packed, encoded, complete
}

// chooseThinned gives half of the budget to whole columns, unless all fit. It also estimates the
// bytes that the other columns need for each snapshot that they keep.
func (t *classTable) chooseThinned(budget int, suspects []string) (thinned []bool, snapshotCost int) {
	thinned = make([]bool, len(t.columns))
	bySize := make([]int, len(t.columns))
	total := 0
	for id := range t.columns {
		bySize[id] = id
		total += len(t.columns[id].encoded)
	}
	if total <= budget {
		return thinned, 0
	}
	slices.SortStableFunc(bySize, func(a, b int) int { return cmp.Compare(t.columns[b].peak, t.columns[a].peak) })

	const (
		steadyChanges = 2 // thinning never leaves fewer
		skipCost      = 2 // a change over many snapshots stores the skip, and is larger
	)
	room := budget / 2
	for _, id := range bySize {
		column := &t.columns[id]
		if column.changes <= steadyChanges || slices.Contains(suspects, t.names[id]) {
			continue
		}
		if room -= len(column.encoded); room < 0 {
			thinned[id] = true
			snapshotCost += len(column.encoded)/column.changes + skipCost
		}
	}
	return thinned, snapshotCost
}

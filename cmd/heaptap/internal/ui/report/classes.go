package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaptap/heaptap/snapshot"
)

// classTable gathers the counts of a run's classes over time. Classes with one stable name are one class.
type classTable struct {
	names   []string
	columns []column
	current []counts
	byName  map[string]int
	byIndex []int // 1 + the id of each Class.Index, which spares a look-up for each row
}

// id returns a class's position in the table, and adds it if it is new.
func (t *classTable) id(name string) int {
	id, known := t.byName[name]
	if !known {
		id = len(t.names)
		t.byName[name] = id
		t.names, t.columns, t.current = append(t.names, name), append(t.columns, column{}), append(t.current, counts{})
	}
	return id
}

func (t *classTable) add(position int, rows []snapshot.ClassCount) {
	clear(t.current)
	for _, row := range rows {
		index := row.Class.Index
		if index >= len(t.byIndex) {
			t.byIndex = append(t.byIndex, make([]int, index+1-len(t.byIndex))...)
		}
		if t.byIndex[index] == 0 {
			t.byIndex[index] = 1 + t.id(row.Class.Stable)
		}
		sum := &t.current[t.byIndex[index]-1]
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
	byPriority := make([]int, len(t.columns))
	total := 0
	for id := range t.columns {
		byPriority[id] = id
		total += len(t.columns[id].encoded)
	}
	if total <= budget {
		return thinned, 0
	}
	priority := func(id int) int64 {
		if rank := slices.Index(suspects, t.names[id]); rank >= 0 {
			return math.MaxInt64 - int64(rank)
		}
		return t.columns[id].peak
	}
	slices.SortStableFunc(byPriority, func(a, b int) int { return cmp.Compare(priority(b), priority(a)) })

	const (
		steadyChanges = 2 // thinning never leaves fewer
		skipCost      = 2 // a change over many snapshots stores the skip, and is larger
	)
	room := budget / 2
	for _, id := range byPriority {
		column := &t.columns[id]
		if column.changes <= steadyChanges {
			continue
		}
		if room -= len(column.encoded); room < 0 {
			thinned[id] = true
			snapshotCost += len(column.encoded)/column.changes + skipCost
		}
	}
	return thinned, snapshotCost
}

package report

import (
	"sync"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/graph"
)

const (
	// treeNodes is how many paths of the ownership tree a page shows. However large the heap, they take under 1 MB.
	treeNodes = 3000
	// rememberedAnswers is enough for the runs that people read at one time.
	rememberedAnswers = 8
)

// Analyst works out who holds the heap in graphs, one at a time. That can take a minute and a live page
// asks every few seconds, so it remembers its last answers. It is safe for concurrent use.
type Analyst struct {
	// Load reads a graph. It may show progress, and refuse one that does not fit in memory.
	Load func(*graphs.Source) (*graph.Graph, error)
	// Analyze is [ownership.Analyze]. It may show progress too.
	Analyze func(*graph.Graph, ownership.Options) *ownership.Result

	mu      sync.Mutex
	answers []answer
}

type answer struct {
	earlier, newest sourceKey
	result          *ownership.Result
}

type sourceKey struct {
	name string
	time int64
}

func keyOf(source *graphs.Source) sourceKey {
	if source == nil {
		return sourceKey{}
	}
	return sourceKey{source.Name, source.Time.UnixNano()}
}

// Holders analyses the newest graph, and its growth since the earlier one unless that is nil.
func (a *Analyst) Holders(earlier, newest *graphs.Source) (*ownership.Result, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, known := range a.answers {
		if known.earlier == keyOf(earlier) && known.newest == keyOf(newest) {
			return known.result, nil
		}
	}

	options := ownership.Options{TreeNodes: leaks.TreeNodes, TreeFrees: treeNodes}
	g, err := a.Load(newest)
	if err == nil && earlier != nil {
		options.Earlier, err = a.Load(earlier)
	}
	if err != nil {
		return nil, err
	}
	result := a.Analyze(g, options)
	a.answers = append(a.answers[max(0, len(a.answers)+1-rememberedAnswers):], answer{keyOf(earlier), keyOf(newest), result})
	return result, nil
}

package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

// A mode is what watches the heap during a round.
type mode string

const (
	nothing     mode = "nothing"
	refsOff     mode = "off"
	refsDefault mode = "default"
	refsExact   mode = "exact"
	jfr         mode = "jfr"
)

// agentOptions has the modes that are heaptap.
var agentOptions = map[mode]string{refsOff: ",refs=off", refsDefault: "", refsExact: ",refs=exact"}

func (m mode) isAgent() bool {
	_, found := agentOptions[m]
	return found
}

func (m mode) String() string {
	if m.isAgent() {
		return "heaptap" + strings.ReplaceAll(agentOptions[m], ",", " ")
	}
	return string(m)
}

// heap is one JVM to measure.
type heap struct {
	collector jvmrun.Collector
	shape     string
	objects   int
}

func (h heap) String() string {
	return fmt.Sprintf("%s, %s, %s objects", h.collector, h.shape, humanize.Comma(int64(h.objects)))
}

// selection holds comma-separated lists, as the flags give them.
type selection struct {
	collectors, shapes, objects, modes string
}

func (s selection) or(defaults selection) selection {
	return selection{
		cmp.Or(s.collectors, defaults.collectors),
		cmp.Or(s.shapes, defaults.shapes),
		cmp.Or(s.objects, defaults.objects),
		cmp.Or(s.modes, defaults.modes),
	}
}

// parse returns every combination of collector, shape and size, and the modes with nothing first.
func (s selection) parse() (heaps []heap, modes []mode, err error) {
	modes = []mode{nothing}
	for name := range strings.SplitSeq(s.modes, ",") {
		if !mode(name).isAgent() && mode(name) != jfr {
			return nil, nil, fmt.Errorf("there is no mode %q; see -help", name)
		}
		modes = append(modes, mode(name))
	}
	for name := range strings.SplitSeq(s.collectors, ",") {
		i := slices.IndexFunc(jvmrun.Collectors, func(c jvmrun.Collector) bool { return strings.EqualFold(string(c), name) })
		if i < 0 {
			return nil, nil, fmt.Errorf("there is no collector %q; see -help", name)
		}
		for shape := range strings.SplitSeq(s.shapes, ",") {
			for size := range strings.SplitSeq(s.objects, ",") {
				objects, unit, err := humanize.ParseSI(size)
				if err != nil || unit != "" || objects < 1000 {
					return nil, nil, fmt.Errorf("%q is not a number of objects, such as 100k or 10M", size)
				}
				heaps = append(heaps, heap{jvmrun.Collectors[i], shape, int(objects)})
			}
		}
	}
	return heaps, modes, nil
}

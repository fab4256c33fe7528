package export

import (
	"io"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/snapshot"
)

// PprofTree writes an ownership tree as a gzipped pprof heap profile. Each class is a leaf, under the paths that hold it.
func PprofTree(w io.Writer, header graph.Header, tree *ownership.Node) error {
	e := &snapshot.Entry{Collection: snapshot.Collection{Time: header.Time}, Header: &snapshot.Header{Main: header.Main}}
	b := newProfile(e, len(tree.Children), "inuse_objects", "inuse_space")
	var add func(node *ownership.Node, innermostFirst []string)
	add = func(node *ownership.Node, innermostFirst []string) {
		for _, class := range node.Own {
			b.add(class.Class, innermostFirst, int64(class.Objects), int64(class.Bytes))
		}
		for _, child := range node.Children {
			add(child, append([]string{child.Label}, innermostFirst...))
		}
	}
	add(tree, nil)
	return b.write(w)
}

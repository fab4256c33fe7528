package graph

// Touch brings some objects' records into the cache. Its loads do not wait for each other, so a traversal that
// touches a few hundred objects before it reads them overlaps their cache misses. Keep the result, which means nothing.
func (g *Graph) Touch(objects []Object) (sum uint32) {
	for _, o := range objects {
		sum += g.starts[o]
	}
	const usualRecord = 3 // more words, which may lie in the next cache line
	last := uint64(len(g.words) - 1)
	for _, o := range objects {
		start := uint64(g.starts[o]) << (g.shift & 63)
		sum += uint32(g.words[start] + g.words[min(start+usualRecord, last)])
	}
	return sum
}

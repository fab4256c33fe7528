package leaks

import (
	"slices"
	"testing"

	"github.com/heaptap/heaptap/snapshot"
)

func TestFullBuffersHaveAHolderOnlyIfNoOtherFieldHasAny(t *testing.T) {
	buffer := &snapshot.Class{Name: "java.nio.DirectByteBuffer", JDK: true}
	for inArchive, holder := range map[uint64]string{0: "shop.Cache.byUser", 10: ""} {
		s := shop(0, 0)
		s.Process.DirectBuffers, s.Process.Limits.DirectBuffers = 99*mb, 100*mb
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: buffer, Objects: 500 + inArchive, Bytes: 64 * (500 + inArchive)})
		for i, n := range []uint64{500, inArchive} {
			if h := &s.Holdings[i]; n > 0 {
				h.Content, h.Entries, h.Count, h.Bytes = buffer, n, n, 64*n
			}
		}
		got := judge(t, []*snapshot.Snapshot{s})
		if s := got.Suspects; len(s) != 1 || s[0].Holder != holder || s[0].Bytes != 99*mb || len(s[0].Evidence) != 1+oneIf(inArchive > 0) {
			t.Errorf("with %d in the archive: %+v", inArchive, got)
		}
	}
}

func TestThreadsThatRanOutAreNamed(t *testing.T) {
	history := with(hourly(1, steady), func(_ uint64, p *snapshot.Process) {
		p.ThreadsLive, p.Threads = 900, []snapshot.ThreadCount{{Pattern: "poller-#", Live: 890}, {Pattern: "http-#", Live: 10}}
	})
	s := judgeWithError(t, history, 1, snapshot.ThreadsResource, Options{}).Suspects
	if len(s) != 1 || s[0].Objects != 900 || !slices.Equal(s[0].Evidence, []string{`890 threads are named "poller-#"`}) {
		t.Errorf("%+v", s)
	}
}

package recorder

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/heaptap/heaptap/snapshot"
)

var (
	escapeGlob       = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	wildPlaceholders = strings.NewReplacer("%p", "*", "%t", "*", "%%", "%")

	// evidenceName matches the archives and graphs beside a snapshot file, and captures its stem.
	evidenceName = regexp.MustCompile(`^(.*)-(?:oom\.zip|oom-first\.zip|\d+\.hgraph)$`)
)

// SpanRestarts makes the size cap cover the files that earlier runs made from the same value of
// option file. A relative one starts at directory. A graph for which mayBeRequested holds is left alone.
// Call it before the first record.
func (r *Recorder) SpanRestarts(directory, pattern string, mayBeRequested func(path string) bool) {
	glob := wildPlaceholders.Replace(escapeGlob.Replace(pattern))
	r.named = strings.Count(glob, "*") == strings.Count(pattern, "*") // no placeholder became one
	if !filepath.IsAbs(glob) {
		glob = filepath.Join(escapeGlob.Replace(directory), glob)
	}
	// The last wildcard is for what writeElsewhere adds.
	stem := strings.TrimSuffix(filepath.Clean(glob), filepath.Ext(glob)) + "*"
	r.restarts = snapshot.Restarts{
		Glob:     stem + filepath.Ext(glob),
		Evidence: func() map[string][]string { return evidenceBySet(stem, filepath.Ext(r.wanted), mayBeRequested) },
	}
}

func evidenceBySet(stemGlob, extension string, mayBeRequested func(string) bool) map[string][]string {
	paths, _ := filepath.Glob(stemGlob)
	bySet := map[string][]string{}
	for _, path := range paths {
		if match := evidenceName.FindStringSubmatch(path); match != nil && !mayBeRequested(path) {
			set := match[1] + extension
			bySet[set] = append(bySet[set], path)
		}
	}
	return bySet
}

// TrimEarlierEvidence removes the graphs and archives of earlier runs, shortest run first, until
// they take at most maxBytes or only those of the longest are left. It returns their size.
func (r *Recorder) TrimEarlierEvidence(maxBytes int64) (kept int64) {
	return r.restarts.TrimEvidence(r.File(), r.header, maxBytes)
}

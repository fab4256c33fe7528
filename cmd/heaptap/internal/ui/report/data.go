package report

import "time"

// pageData is what the scripts draw. page/data.d.ts mirrors it and says what the fields mean.
type pageData struct {
	MaxHeap     uint64             `json:"maxHeap"`
	Snapshots   []snapshotRow      `json:"snapshots"`
	Classes     classColumns       `json:"classes"`
	Suspects    []string           `json:"suspects"`
	Collections []collectionBucket `json:"collections"`
	Process     []chart            `json:"process"`
	Graph       graph              `json:"graph"`
	Frames      []string           `json:"frames"`
	Sites       []siteRow          `json:"sites"`
}

type snapshotRow struct {
	Number   int     `json:"number"`
	Time     float64 `json:"time"`
	Kind     string  `json:"kind"`
	Cause    string  `json:"cause"`
	Objects  uint64  `json:"objects"`
	Bytes    uint64  `json:"bytes"`
	Complete bool    `json:"complete"`
}

type classColumns struct {
	Names   []string `json:"names"`
	Lengths []int    `json:"lengths"`
	Thinned []bool   `json:"thinned"`
}

type collectionBucket struct {
	Time       float64 `json:"time"`
	Before     uint64  `json:"before"`
	After      uint64  `json:"after"`
	Committed  uint64  `json:"committed"`
	Young      float64 `json:"young"`
	Full       float64 `json:"full"`
	Concurrent float64 `json:"concurrent"`
	Walk       float64 `json:"walk"`
}

type chart struct {
	Title  string   `json:"title"`
	Unit   string   `json:"unit"`
	Series []series `json:"series"`
}

type series struct {
	Label  string    `json:"label"`
	Values []*uint64 `json:"values"`
}

type graph struct {
	Snapshot int    `json:"snapshot"`
	Edges    []edge `json:"edges"`
}

type edgeKey struct {
	From    int    `json:"from"`
	To      int    `json:"to"`
	Field   string `json:"field"`
	Through string `json:"through,omitempty"`
}

type edge struct {
	edgeKey
	Count    uint64 `json:"count"`
	Bytes    uint64 `json:"bytes"`
	Growth   int64  `json:"growth"`
	Growing  bool   `json:"growing,omitempty"`
	Estimate bool   `json:"estimate,omitempty"`
	AtLeast  bool   `json:"atLeast,omitempty"`
}

type siteRow struct {
	Stack     []int  `json:"stack"`
	OffHeap   bool   `json:"offHeap,omitempty"`
	Objects   uint64 `json:"objects"`
	Bytes     uint64 `json:"bytes"`
	LiveBytes uint64 `json:"liveBytes"`
	Exact     bool   `json:"exact,omitempty"`
}

func epochSeconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

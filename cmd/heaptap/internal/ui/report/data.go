package report

import "time"

// pageData is what the scripts draw. page/data.d.ts mirrors it and says what the fields mean.
type pageData struct {
	MaxHeap     uint64             `json:"maxHeap"`
	Snapshots   []snapshotRow      `json:"snapshots"`
	Classes     classColumns       `json:"classes"`
	Suspects    []string           `json:"suspects"`
	Collections []collectionBucket `json:"collections"`
	Process     processData        `json:"process"`
	References  referenceData      `json:"references"`
	Frames      []string           `json:"frames"`
	Sites       []siteRow          `json:"sites"`
	MainClass   string             `json:"mainClass,omitempty"`
	Ownership   *ownershipData     `json:"ownership,omitempty"`
}

// emptyData has empty lists, since JSON would have null for nil ones.
func emptyData() pageData {
	return pageData{
		Snapshots: []snapshotRow{}, Suspects: []string{}, Collections: []collectionBucket{}, Sites: []siteRow{},
		Process: processData{Charts: []chart{}}, References: referenceData{Edges: []edge{}},
	}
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

type processData struct {
	Times  []float64 `json:"times"`
	Memory *chart    `json:"memory,omitempty"`
	Charts []chart   `json:"charts"`
}

type chart struct {
	Title  string   `json:"title"`
	Unit   string   `json:"unit"`
	Series []series `json:"series"`
}

type series struct {
	Label  string    `json:"label"`
	Values []*uint64 `json:"values"`
	Style  string    `json:"style,omitempty"`
}

type referenceData struct {
	Snapshot int    `json:"snapshot"`
	Edges    []edge `json:"edges"`
}

type edge struct {
	From      int    `json:"from"`
	To        int    `json:"to"`
	Field     string `json:"field"`
	Static    bool   `json:"static,omitempty"`
	Through   string `json:"through,omitempty"`
	Count     uint64 `json:"count"`
	Weight    uint64 `json:"weight"`
	HoldsMore bool   `json:"holdsMore,omitempty"`
	Growth    int64  `json:"growth"`
	Growing   bool   `json:"growing,omitempty"`
	Estimate  bool   `json:"estimate,omitempty"`
	AtLeast   bool   `json:"atLeast,omitempty"`
}

type siteRow struct {
	Stack     []int  `json:"stack"`
	OffHeap   bool   `json:"offHeap,omitempty"`
	Objects   uint64 `json:"objects"`
	Bytes     uint64 `json:"bytes"`
	LiveBytes uint64 `json:"liveBytes"`
	Exact     bool   `json:"exact,omitempty"`
}

type ownershipData struct {
	Compared bool      `json:"compared"`
	Root     ownerNode `json:"root"`
}

type ownerNode struct {
	Label      string        `json:"label"`
	Holder     string        `json:"holder,omitempty"`
	Path       string        `json:"path"`
	Continues  bool          `json:"continues,omitempty"`
	Suspect    bool          `json:"suspect,omitempty"`
	Objects    uint64        `json:"objects"`
	Bytes      uint64        `json:"bytes"`
	Growth     int64         `json:"growth"`
	Frees      uint64        `json:"frees"`
	AlsoHeldBy []string      `json:"alsoHeldBy,omitempty"`
	FreesWith  uint64        `json:"freesWith"`
	Classes    []classWeight `json:"classes,omitempty"`
	OwnClasses []string      `json:"ownClasses,omitempty"`
	Children   []ownerNode   `json:"children,omitempty"`
}

type classWeight struct {
	Name    string `json:"name"`
	Objects uint64 `json:"objects"`
	Bytes   uint64 `json:"bytes"`
}

func epochSeconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

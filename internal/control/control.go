// Package control is the protocol between the heaptap command and the agent in a running JVM.
//
// The attach mechanism carries one short string in and one integer out, and serves one client at a
// time, so jcmd and jstack wait while it is in use. The command therefore writes a Request as JSON
// to a file that the JVM can open, and loads the agent with Prefix and that file's path as its
// options. The agent lets the attach listener go at once, does the work, and replaces the file's
// content with a Reply. Each Side locks the file to show that it is still there.
package control

import "time"

// Prefix marks an options string as the path of a request file.
const Prefix = "@"

// MaxFileSize bounds a request and a reply.
const MaxFileSize = 4 << 20

// Command is what the heaptap command asks for.
type Command string

// The commands.
const (
	Attach   Command = "attach"
	Detach   Command = "detach"
	Set      Command = "set"
	Snapshot Command = "snapshot" // the reply comes once the snapshot is on disk
	Status   Command = "status"
)

// Request is one command to the agent.
type Request struct {
	Command Command `json:"command"`
	Options string  `json:"options,omitempty"` // for Attach and Set, as after -agentpath
	// OneOffOptions start a session for this command only, if none is active.
	OneOffOptions string `json:"one_off_options,omitempty"`
	// OnListener has the attach listener make the calls to the JVM. It answers Reply.NoThread.
	OnListener bool `json:"on_listener,omitempty"`

	Graph GraphRequest `json:"graph,omitzero"`
}

// Reply is the outcome of a request, and the agent's state after it.
type Reply struct {
	Progress string `json:"progress,omitempty"` // what the agent is doing; only the last reply has none

	Error    string `json:"error,omitempty"`     // the cause and the remedy
	NoThread bool   `json:"no_thread,omitempty"` // nothing was done, as the JVM had no room for another thread
	Notice   string `json:"notice,omitempty"`    // such as that a full GC had to be forced
	OneOff   bool   `json:"one_off,omitempty"`   // the session ran for this command only

	Active       bool      `json:"active"`
	Engine       string    `json:"engine,omitempty"`
	Collector    string    `json:"collector,omitempty"`
	File         string    `json:"file,omitempty"` // absolute, as the JVM sees its file system
	Options      string    `json:"options,omitempty"`
	Snapshots    uint64    `json:"snapshots"`
	LastSnapshot time.Time `json:"last_snapshot,omitzero"`
	Dropped      uint64    `json:"dropped"`
	Abandoned    uint64    `json:"abandoned"`

	DroppedLogLines uint64 `json:"dropped_log_lines"`

	Graph GraphReply `json:"graph,omitzero"`

	// These count the graphs that nobody asked for.
	Graphs        uint64 `json:"graphs"`
	SkippedGraphs uint64 `json:"skipped_graphs"`
}

// WroteGraph and an occasion start the agent's log line for a graph. `heaptap run` leaves out those ForGrowth.
const (
	WroteGraph = "wrote an object graph "
	ForGrowth  = "for graph=growth"
)

// Package control is the protocol between the CLI and the agent in a running JVM.
//
// The attach mechanism carries one short string in and one integer out. So the CLI writes a
// Request as JSON to a file that the JVM can open, and loads the agent with Prefix and that
// file's path as its options. The agent replaces the file's content with a Reply.
package control

import "time"

// Prefix marks an options string as the path of a request file.
const Prefix = "@"

// Command is what the CLI asks for.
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
}

// Reply is the outcome of a request, and the agent's state after it.
type Reply struct {
	Error        string    `json:"error,omitempty"`  // the cause and the remedy
	Notice       string    `json:"notice,omitempty"` // such as that a full GC had to be forced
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
}

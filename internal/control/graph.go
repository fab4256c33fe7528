package control

import "time"

// Graph captures the object graph. It needs no session.
const Graph Command = "graph"

// GraphRequest is the details of a Graph command.
type GraphRequest struct {
	// Pipe names a FIFO that the command reads the graph's file from. Without one, the agent writes
	// the file beside its session's snapshots.
	Pipe     string `json:"pipe,omitempty"`
	Room     uint64 `json:"room,omitempty"`      // for the file that the pipe leads to
	InMemory bool   `json:"in_memory,omitempty"` // that file is on tmpfs

	LongPause bool `json:"long_pause,omitempty"` // allows a pause of over a second
	NoFork    bool `json:"no_fork,omitempty"`
}

// GraphReply is the outcome of a Graph command.
type GraphReply struct {
	File    string        `json:"file,omitempty"` // as the JVM sees it; empty after a pipe
	Objects uint64        `json:"objects"`
	Size    uint64        `json:"size"`
	Pause   time.Duration `json:"pause"`
	Trace   time.Duration `json:"trace"` // the child's CPU time, or else the pause
	Forked  bool          `json:"forked,omitempty"`
	NoFork  string        `json:"no_fork,omitempty"` // why not

	// With an error, these say that the agent cannot trace this JVM at all, or not within a second.
	Unsupported bool `json:"unsupported,omitempty"`
	TooLong     bool `json:"too_long,omitempty"`
}

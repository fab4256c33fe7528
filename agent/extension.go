package agent

import (
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/snapshot"
)

// Extension adds a visitor of your own to the agent.
type Extension struct {
	hook.Visitor
	// After, if not nil, runs on a goroutine once a snapshot has been written, so it can do what the
	// visitor cannot. The next pass may have begun. It must not keep the snapshot.
	After func(*snapshot.Snapshot)
}

var extensions []Extension

func extensionVisitors() (visitors []hook.Visitor) {
	for _, extension := range extensions {
		visitors = append(visitors, extension.Visitor)
	}
	return visitors
}

// extendedPipeline is the hook engine's pipeline, which ends with the extensions.
type extendedPipeline struct{ *pipeline }

func (p extendedPipeline) Snapshot(s *snapshot.Snapshot) {
	p.pipeline.Snapshot(s)
	for _, extension := range extensions {
		if extension.After != nil {
			extension.After(s)
		}
	}
}

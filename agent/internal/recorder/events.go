package recorder

import (
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

// Reading writes the state of the process between two snapshots.
func (r *Recorder) Reading(reading *snapshot.Reading) {
	r.writeAfterBatch(func(w *snapshot.Writer) error { return w.WriteReading(reading) })
}

// Calls writes call counts that belong to no snapshot.
func (r *Recorder) Calls(at time.Time, rows []snapshot.CallCount) {
	r.writeAfterBatch(func(w *snapshot.Writer) error { return w.WriteCalls(at, rows) })
}

// OutOfMemory writes that the JVM ran out of memory.
func (r *Recorder) OutOfMemory(event snapshot.OutOfMemory) {
	r.writeAfterBatch(func(w *snapshot.Writer) error { return w.WriteOutOfMemory(event) })
}

// Exit writes that the agent stops. A JVM that had nothing else to record leaves no file.
func (r *Recorder) Exit(detached bool) {
	r.mu.Lock()
	defer r.unlock()
	if r.writeBatch(); r.writer != nil {
		_ = r.write(1, func(w *snapshot.Writer) error {
			return w.WriteExit(snapshot.Exit{Time: time.Now(), Detached: detached})
		})
	}
}

func (r *Recorder) writeAfterBatch(write func(*snapshot.Writer) error) {
	r.mu.Lock()
	defer r.unlock()
	r.writeBatch()
	_ = r.write(1, write)
}

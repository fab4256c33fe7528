package attach

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/heaptap/heaptap/internal/control"
)

// Taken is a snapshot that has just been written.
type Taken struct {
	control.Reply
	Content *os.File // the file that ends with it, for the caller to close
	OneOff  bool     // the agent ran for this snapshot only, and the file has been removed
}

// oneOffOptions switch off whatever would outlast or repeat the one snapshot.
const oneOffOptions = "refs=off,interval=off,max_size=off,archive=off,alert_class=off,alert_heap=off"

// Snapshot takes a snapshot now. Where no agent is active, it attaches the library for that long.
func (j *JVM) Snapshot(ctx context.Context, library string) (Taken, error) {
	state, err := j.Control(ctx, control.Request{Command: control.Status})
	switch {
	case err != nil && !errors.Is(err, ErrNoAgent):
		return Taken{}, err
	case state.Active:
		return j.take(ctx)
	}

	file, err := j.createTemp(uniqueName(".htap"), strings.NewReader(""))
	if err != nil {
		return Taken{}, err
	}
	defer file.remove()
	_, err = j.Attach(ctx, library, oneOffOptions+",file="+file.path)
	taken := Taken{}
	if err == nil {
		taken, err = j.take(ctx)
		taken.OneOff = true
	}
	// After an interrupt too: the agent would go on filling a file that nobody can read.
	if detachErr := j.detachFrom(context.WithoutCancel(ctx), file.path); err == nil && detachErr != nil {
		return Taken{}, errors.Join(detachErr, taken.Content.Close())
	}
	return taken, err
}

func (j *JVM) take(ctx context.Context) (Taken, error) {
	reply, err := j.Control(ctx, control.Request{Command: control.Snapshot})
	if err != nil {
		return Taken{}, err
	}
	content, err := j.OpenFile(reply.File)
	return Taken{Reply: reply, Content: content}, err
}

// detachFrom stops the agent if it writes to file, and leaves alone one that someone else started.
func (j *JVM) detachFrom(ctx context.Context, file string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	state, err := j.Control(ctx, control.Request{Command: control.Status})
	if err == nil && state.File == file {
		_, err = j.Control(ctx, control.Request{Command: control.Detach})
	}
	return err
}

package snapshot

import (
	"errors"

	"github.com/heaptap/heaptap/snapshot/internal/fileset"
	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// Errors to test for with errors.Is.
var (
	ErrForeign = wire.ErrForeign   // not a heaptap file
	ErrVersion = wire.ErrVersion   // written in a newer format
	ErrLocked  = fileset.ErrLocked // another process is writing it
	ErrDamaged = errors.New("damaged")
)

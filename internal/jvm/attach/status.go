package attach

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/limits"
)

// status is the part of a process's state that attaching needs.
type status struct {
	pid             int // of the process, where a thread was asked for
	innerPID        int
	owner           credentials
	catchesSIGQUIT  bool
	exited, stopped bool
}

func readStatus(proc procfs.Proc) (status, error) {
	rows, statusErr := proc.NewStatus()
	stat, statErr := proc.Stat()
	text, textErr := os.ReadFile(procPath(proc.PID, "status"))
	if err := cmp.Or(statusErr, statErr, textErr); err != nil {
		return status{}, fmt.Errorf("process %d has exited: %w", proc.PID, err)
	}
	state := status{
		pid:      rows.TGID,
		innerPID: rows.TGID,
		owner:    credentials{uid: int(rows.UIDs[1]), gid: int(rows.GIDs[1]), capabilities: rows.CapEff},
		exited:   stat.State == "Z",
		stopped:  strings.EqualFold(stat.State, "T"),
	}
	if n := len(rows.NSpids); n > 0 { // outermost first; from Linux 4.1
		state.innerPID = int(rows.NSpids[n-1])
	}
	state.owner.groups, state.catchesSIGQUIT = groupsAndSIGQUIT(string(text))
	return state, nil
}

// groupsAndSIGQUIT reads the two rows of /proc/PID/status that procfs leaves out.
func groupsAndSIGQUIT(text string) (groups []int, caught bool) {
	for line := range strings.Lines(text) {
		switch key, value, _ := strings.Cut(line, ":"); key {
		case "Groups":
			for field := range strings.FieldsSeq(value) {
				if group, err := strconv.Atoi(field); err == nil {
					groups = append(groups, group)
				}
			}
		case "SigCgt":
			signals, _ := strconv.ParseUint(strings.TrimSpace(value), 16, 64)
			caught = signals&(1<<(unix.SIGQUIT-1)) != 0
		}
	}
	return groups, caught
}

const (
	launchTime   = time.Second      // a script or launcher may take this long to load libjvm
	startupTime  = 10 * time.Second // and a JVM this long to set up its signals
	pollInterval = 2 * time.Millisecond
)

func sleepBriefly() { time.Sleep(pollInterval) }

// launching reports whether a process is so young that it may yet become a JVM.
func launching(pid int) bool {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	limit := launchTime
	if program, err := proc.Executable(); err == nil && path.Base(program) == "java" {
		limit = startupTime
	}
	elapsed, running := limits.Age(proc)
	return running && elapsed < limit
}

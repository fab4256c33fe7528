package attach

import (
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// status is the part of /proc/PID/status that attaching needs; procfs omits signals and groups.
type status struct {
	pid             int // of the process, where a thread was asked for
	innerPID        int
	owner           credentials
	catchesSIGQUIT  bool
	exited, stopped bool
}

func readStatus(pid int) (status, error) {
	text, err := os.ReadFile(procPath(pid, "status"))
	if err != nil {
		return status{}, fmt.Errorf("process %d has exited: %w", pid, err)
	}
	return parseStatus(string(text))
}

func parseStatus(text string) (status, error) {
	rows := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		rows[key] = strings.TrimSpace(value)
	}
	uids, gids := numbers(rows["Uid"]), numbers(rows["Gid"])
	pids := numbers(rows["Tgid"] + " " + rows["NStgid"]) // outermost first
	caught, signalErr := strconv.ParseUint(rows["SigCgt"], 16, 64)
	capabilities, capabilityErr := strconv.ParseUint(rows["CapEff"], 16, 64)
	if len(uids) < 2 || len(gids) < 2 || len(pids) == 0 || signalErr != nil || capabilityErr != nil {
		return status{}, fmt.Errorf("unexpected process status %q", text)
	}
	return status{
		pid:            pids[0],
		innerPID:       pids[len(pids)-1],
		owner:          credentials{uid: uids[1], gid: gids[1], groups: numbers(rows["Groups"]), capabilities: capabilities},
		catchesSIGQUIT: caught&(1<<(unix.SIGQUIT-1)) != 0,
		exited:         strings.HasPrefix(rows["State"], "Z"),
		stopped:        strings.HasPrefix(strings.ToUpper(rows["State"]), "T"),
	}, nil
}

func numbers(text string) []int {
	var list []int
	for field := range strings.FieldsSeq(text) {
		if n, err := strconv.Atoi(field); err == nil {
			list = append(list, n)
		}
	}
	return list
}

const (
	launchTime   = time.Second      // a script or launcher may take this long to load libjvm
	startupTime  = 10 * time.Second // and a JVM this long to set up its signals
	pollInterval = 2 * time.Millisecond
	clockTick    = 10 * time.Millisecond // USER_HZ is 100 on amd64 and arm64
)

func sleepBriefly() { time.Sleep(pollInterval) }

// age returns how long a process has run, and false if it has ended.
func age(proc procfs.Proc) (time.Duration, bool) {
	stat, err := proc.Stat()
	var sinceBoot unix.Timespec
	if err != nil || stat.State == "Z" || unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) != nil {
		return 0, false
	}
	return time.Duration(sinceBoot.Nano()) - time.Duration(stat.Starttime)*clockTick, true
}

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
	elapsed, running := age(proc)
	return running && elapsed < limit
}

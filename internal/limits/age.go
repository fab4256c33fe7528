package limits

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Age returns how long a process has run, and false if it has ended. It does not use procfs's
// StartTime, which is a second out and moves when the clock is set.
func Age(proc procfs.Proc) (time.Duration, bool) {
	const clockTick = 10 * time.Millisecond // USER_HZ is 100 on amd64 and arm64
	stat, err := proc.Stat()
	var sinceBoot unix.Timespec
	if err != nil || stat.State == "Z" || unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) != nil {
		return 0, false
	}
	return max(time.Duration(sinceBoot.Nano())-time.Duration(stat.Starttime)*clockTick, 0), true
}

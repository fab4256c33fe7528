package limits

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// cgroup is the folder of one control group.
type cgroup struct {
	root string // of the mount namespace in which dir is named
	dir  string
	v1   bool
}

// CgroupDirs returns the folders of the process's cgroup for a controller, such as "memory", and
// of each enclosing one that is mounted, innermost first.
func CgroupDirs(pid int, controller string) ([]string, error) {
	groups, err := cgroupsOf(pid, controller)
	var dirs []string
	for _, group := range groups {
		dirs = append(dirs, path.Join(group.root, group.dir))
	}
	return dirs, err
}

func cgroupUsages(pid int, controller string, read func(cgroup) (Usage, bool)) ([]Usage, error) {
	groups, err := cgroupsOf(pid, controller)
	var usages []Usage
	for _, group := range groups {
		if usage, limited := read(group); limited {
			usages = append(usages, usage)
		}
	}
	return usages, err
}

func cgroupsOf(pid int, controller string) ([]cgroup, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return nil, err
	}
	memberships, err := proc.Cgroups()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // a kernel without cgroups
	} else if err != nil {
		return nil, err
	}
	mounts, err := procfs.GetMounts()
	if groups := enclosing("/", mounts, memberships, controller); groups != nil {
		return groups, err
	}
	// From one container, the cgroup of another is mounted only in that other.
	mounts, err = proc.MountInfo()
	return enclosing(fmt.Sprintf("/proc/%d/root", pid), mounts, memberships, controller), err
}

// enclosing finds a process's group among the mounts, and returns it and its ancestors.
func enclosing(root string, mounts []*procfs.MountInfo, memberships []procfs.Cgroup, controller string) []cgroup {
	member := slices.IndexFunc(memberships, func(m procfs.Cgroup) bool { return slices.Contains(m.Controllers, controller) })
	v1 := member >= 0
	if !v1 {
		member = slices.IndexFunc(memberships, func(m procfs.Cgroup) bool { return m.HierarchyID == 0 })
	}
	if member < 0 {
		return nil
	}
	for _, mount := range mounts {
		_, hasController := mount.SuperOptions[controller]
		if v1 && (mount.FSType != "cgroup" || !hasController) || !v1 && mount.FSType != "cgroup2" {
			continue
		}
		below, inside := strings.CutPrefix(memberships[member].Path+"/", strings.TrimSuffix(mount.Root, "/")+"/")
		if !inside || strings.HasPrefix(below, "../") {
			continue
		}
		var groups []cgroup
		for dir := path.Join("/", below); ; dir = path.Dir(dir) {
			groups = append(groups, cgroup{root, path.Join(mount.MountPoint, dir), v1})
			if dir == "/" {
				return groups
			}
		}
	}
	return nil
}

// memoryFiles names the files, and the rows of memory.stat, by whether the cgroup is of version 1.
var memoryFiles = map[bool]struct{ limit, used, rowPrefix string }{
	true:  {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"},
	false: {"memory.max", "memory.current", ""},
}

func (c cgroup) memory() (Usage, bool) {
	files := memoryFiles[c.v1]
	usage, limited := c.usage(files.used, files.limit)
	if !limited {
		return usage, false
	}
	for line := range strings.Lines(c.read("memory.stat")) {
		row, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		bytes, _ := strconv.ParseUint(text, 10, 64)
		switch row {
		case files.rowPrefix + "active_file", files.rowPrefix + "inactive_file":
			usage.Used -= min(bytes, usage.Used)
		case "hierarchical_memory_limit": // covers the ancestors that a container does not see
			usage.Limit = min(bytes, usage.Limit)
		}
	}
	return usage, true
}

func (c cgroup) pids() (Usage, bool) { return c.usage("pids.current", "pids.max") }

// usage reports false where the limit is "max", or the controller is off for this group.
func (c cgroup) usage(usedFile, limitFile string) (Usage, bool) {
	limit, err := strconv.ParseUint(c.read(limitFile), 10, 64)
	if err != nil {
		return Usage{}, false
	}
	used, err := strconv.ParseUint(c.read(usedFile), 10, 64)
	return Usage{Used: used, Limit: limit, Name: "the cgroup's " + limitFile}, err == nil
}

// read returns "" for a file that cannot be read. A container decides what its folders hold,
// so no link may lead out of its root, and no pipe may block.
func (c cgroup) read(name string) string {
	const maxSize = 16 << 10
	root, err := os.OpenRoot(c.root)
	if err != nil {
		return ""
	}
	defer root.Close()
	file, err := root.OpenFile(path.Join(".", c.dir, name), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, maxSize))
	return strings.TrimSpace(string(text))
}

package limits

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func TestEnclosingGroups(t *testing.T) {
	v1 := func(root string) *procfs.MountInfo {
		return &procfs.MountInfo{FSType: "cgroup", Root: root, MountPoint: "/cg/memory", SuperOptions: map[string]string{"memory": ""}}
	}
	v2 := func(root string) *procfs.MountInfo {
		return &procfs.MountInfo{FSType: "cgroup2", Root: root, MountPoint: "/cg"}
	}
	for _, c := range []struct {
		name   string
		mount  *procfs.MountInfo
		member procfs.Cgroup
		want   []string
	}{
		{"v2 host", v2("/"), procfs.Cgroup{Path: "/a/b"}, []string{"/cg/a/b", "/cg/a", "/cg"}},
		{"v2 container", v2("/"), procfs.Cgroup{Path: "/"}, []string{"/cg"}},
		{"v2 sidecar, own mount", v2("/"), procfs.Cgroup{Path: "/../app"}, nil},
		{"v2 sidecar, the target's mount", v2("/../app"), procfs.Cgroup{Path: "/../app"}, []string{"/cg"}},
		{"v1 container", v1("/docker/x"), procfs.Cgroup{HierarchyID: 4, Controllers: []string{"memory"}, Path: "/docker/x"}, []string{"/cg/memory"}},
		{"v1 other container", v1("/docker/x"), procfs.Cgroup{HierarchyID: 4, Controllers: []string{"memory"}, Path: "/docker/xy"}, nil},
		{"v1 group, v2 mount", v2("/"), procfs.Cgroup{HierarchyID: 4, Controllers: []string{"memory"}, Path: "/"}, nil},
	} {
		var got []string
		for _, group := range enclosing("/", []*procfs.MountInfo{c.mount}, []procfs.Cgroup{c.member}, "memory") {
			got = append(got, group.dir)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPageCacheIsRoom(t *testing.T) {
	for _, c := range []struct {
		v1    bool
		files map[string]string
		room  uint64 // 0 for no limit
	}{
		{false, map[string]string{"memory.max": "1000\n", "memory.current": "900\n", "memory.stat": "file 500\nactive_file 100\ninactive_file 200\n"}, 400},
		{false, map[string]string{"memory.max": "max\n", "memory.current": "900\n"}, 0},
		{true, map[string]string{
			"memory.limit_in_bytes": "9223372036854771712\n", "memory.usage_in_bytes": "900\n",
			"memory.stat": "inactive_file 7\nhierarchical_memory_limit 1000\ntotal_inactive_file 50\n",
		}, 150},
	} {
		group := cgroup{root: t.TempDir(), dir: "/", v1: c.v1}
		for name, text := range c.files {
			if err := os.WriteFile(filepath.Join(group.root, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if usage, limited := group.memory(); limited != (c.room != 0) || usage.Room() != c.room {
			t.Errorf("%v: %+v, want room %d", c.files, usage, c.room)
		}
	}
}

func TestAnotherProcess(t *testing.T) {
	child := exec.Command("sleep", "60")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer child.Wait()         //nolint:errcheck // it is killed
	defer child.Process.Kill() //nolint:errcheck // it may have ended
	pid := child.Process.Pid
	for resource, read := range map[int]func(int) (Usage, error){unix.RLIMIT_NOFILE: Descriptors, unix.RLIMIT_DATA: Data, unix.RLIMIT_AS: AddressSpace} {
		limit := uint64(1 << 30)
		if resource == unix.RLIMIT_NOFILE {
			limit = 40
		}
		if err := unix.Prlimit(pid, resource, &unix.Rlimit{Cur: limit, Max: limit}, nil); err != nil {
			t.Fatal(err)
		}
		if usage, err := read(pid); err != nil || usage.Limit != limit || usage.Used == 0 || usage.Room() == 0 {
			t.Errorf("%+v, %v; want the limit %d", usage, err, limit)
		}
	}
	for _, read := range []func(int) (Usage, error){Memory, Threads} {
		if usage, err := read(pid); err != nil || usage.Room() == 0 {
			t.Errorf("%+v, %v", usage, err)
		}
	}
}

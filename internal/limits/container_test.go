package limits

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCPUQuotaOfBothCgroupVersions(t *testing.T) {
	for _, c := range []struct {
		v1    bool
		files map[string]string
		want  uint64
	}{
		{false, map[string]string{"cpu.max": "150000 100000\n"}, 1500},
		{false, map[string]string{"cpu.max": "max 100000\n"}, Unlimited},
		{false, nil, Unlimited},
		{true, map[string]string{"cpu.cfs_quota_us": "25000\n", "cpu.cfs_period_us": "100000\n"}, 250},
		{true, map[string]string{"cpu.cfs_quota_us": "-1\n", "cpu.cfs_period_us": "100000\n"}, Unlimited},
	} {
		group := cgroup{root: t.TempDir(), dir: "/", v1: c.v1}
		for name, text := range c.files {
			if err := os.WriteFile(filepath.Join(group.root, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := group.milliCPUs(); got != c.want {
			t.Errorf("%v gives %d, want %d", c.files, got, c.want)
		}
	}
}

package queue

import "testing"

func TestThreadPattern(t *testing.T) {
	for name, want := range map[string]string{
		"pool-12-thread-3": "pool-#-thread-#",
		"main":             "main",
		"facade-decade":    "facade-decade",
		"Timer@5e9f23b4":   "Timer@#",
		"job-3f2504e0-4f89-11d3-9a0c-0305e82c3301": "job-#",
		"\xED\xA0\x81\xED\xB0\x80-7":               "\U00010400-#",
	} {
		if got := ThreadPattern([]byte(name)); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}

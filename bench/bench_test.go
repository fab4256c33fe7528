package main

import (
	"slices"
	"testing"
)

func TestLogGivesPausesAndMarking(t *testing.T) {
	const remark = `Safepoint "G1PauseRemark", Time since last: 9 ns, Reaching safepoint: 44 ns, At safepoint: 4915 ns, Total: 8100 ns` + "\n"
	for name, phases := range map[string]string{
		"G1":         "GC(2) Concurrent Mark From Roots\nGC(2) Concurrent Mark From Roots 3.000ms\nGC(2) Concurrent Mark 10.046ms\n",
		"ZGC":        "GC(0) Y: Concurrent Mark 1.000ms\nGC(0) Y: Concurrent Mark Free 0.047ms\nGC(0) O: Concurrent Mark 2.000ms\n",
		"Shenandoah": "GC(0) Concurrent marking roots 0.375ms\nGC(0) Concurrent marking (unload classes) 3.000ms\n",
	} {
		got := parseLog(phases + remark)
		if got.marking != 3*millisecond || got.totalPause() != 4915 || !slices.Equal(got.reaching, series{44}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestNoVerdictAgainstAPeerWhoseCostIsNoise(t *testing.T) {
	if got := (series{5}).ratioTo(series{-1}).atMost(1, ""); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestVerdictNeedsBothQuartilesOnOneSide(t *testing.T) {
	rounds := series{5, 1, 3, 2, 4}
	for limit, want := range map[float64]string{4: "4 ms: met", 3: "3 ms: within noise", 1: "1 ms: MISSED"} {
		if got := rounds.atMost(limit, " ms"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

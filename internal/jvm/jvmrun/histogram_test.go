package jvmrun

import (
	"maps"
	"strings"
	"testing"
)

const histogramText = ` num     #instances         #bytes  class name (module)
-------------------------------------------------------
   1:          1000          48000  [B (java.base@21.0.4)
   2:            10            240  [[La.B$C;
   3:             3             48  a.B$$Lambda$1/1831932724
   4:             2             32  a.B$$Lambda/0x00007f0c3c000a00
   5:             1             16  a name (with) spaces (app)
Total          1016          48336
`

func TestParseHistogram(t *testing.T) {
	got, err := ParseHistogram(histogramText)
	want := Histogram{"byte[]": {1000, 48000}, "a.B$C[][]": {10, 240}, "a.B$$Lambda": {5, 80}, "a name (with) spaces": {1, 16}}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestParseHistogramRefusesPartOfOne(t *testing.T) {
	for _, text := range []string{"", histogramText[:200], strings.Replace(histogramText, "   2:", "", 1)} {
		if _, err := ParseHistogram(text); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}

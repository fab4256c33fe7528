package jvmversion

import (
	"fmt"
	"testing"
)

var known = map[string]Version{
	"1.8.0_472-b08":              {8, 0, 472},
	"1.8.0":                      {8, 0, 0},
	"25.472-b08":                 {8, 0, 472},
	"24.80-b11":                  {7, 0, 80},
	"9.0.7.1+1":                  {9, 0, 7},
	"17.0.15+6-Debian-1deb12u1":  {17, 0, 15},
	"25+36-LTS":                  {25, 0, 0},
	"25.0.2-internal-adhoc..src": {25, 0, 2},
	"26-ea":                      {26, 0, 0},
}

func TestParse(t *testing.T) {
	for text, want := range known {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("Parse(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "java", "17.", "-17", "0", "99999999999999999999"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v; want an error", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range known {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := Parse(text)
		if err != nil || v.Feature < 2 {
			return
		}
		if again, err := Parse(v.String()); err != nil || again.Compare(v) != 0 {
			t.Errorf("%q gave %v, which reads back as %v, %v", text, v, again, err)
		}
	})
}

func ExampleRange_Contains() {
	v, _ := Parse("21.0.4+7")
	fmt.Println(v, Range{From: 17, To: 22}.Contains(v))
	// Output: 21.0.4 true
}

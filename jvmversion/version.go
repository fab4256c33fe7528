// Package jvmversion parses and compares JDK versions.
package jvmversion

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Version is a JDK release. JDK 8's "1.8.0_472" is feature 8, update 472.
type Version struct {
	Feature, Interim, Update int
}

var (
	legacyForm = regexp.MustCompile(`^1\.(\d{1,2})\.(\d{1,2})(?:_(\d{1,6}))?(?:[-+_].*)?$`)
	// Up to JDK 8 HotSpot numbered itself: 25.472-b08 is 8u472, and 24.x is JDK 7.
	hotspotForm = regexp.MustCompile(`^(2[0-5])\.(\d{1,6})-b\d+.*$`)
	modernForm  = regexp.MustCompile(`^([1-9]\d{0,3})(?:\.(\d{1,6}))?(?:\.(\d{1,6}))?(?:\.\d+)*(?:[-+].*)?$`)
)

// Parse reads java.version, java.runtime.version or java.vm.version.
func Parse(text string) (Version, error) {
	if m := legacyForm.FindStringSubmatch(text); m != nil {
		return Version{number(m[1]), number(m[2]), number(m[3])}, nil
	}
	if m := hotspotForm.FindStringSubmatch(text); m != nil {
		return Version{Feature: number(m[1]) - 17, Update: number(m[2])}, nil
	}
	if m := modernForm.FindStringSubmatch(text); m != nil {
		return Version{number(m[1]), number(m[2]), number(m[3])}, nil
	}
	return Version{}, fmt.Errorf("%q is not a JDK version", text)
}

// number converts a matched group: a few digits, or nothing for zero.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// Compare returns -1, 0 or 1 as v is older than, the same as or newer than w.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Feature, w.Feature), cmp.Compare(v.Interim, w.Interim), cmp.Compare(v.Update, w.Update))
}

func (v Version) String() string {
	return fmt.Sprintf("%d.%d.%d", v.Feature, v.Interim, v.Update)
}

// Range is the feature releases From to To, both included. The zero Range holds every release.
type Range struct {
	From, To int
}

// Contains reports whether v is in the range.
func (r Range) Contains(v Version) bool {
	return r == Range{} || r.From <= v.Feature && v.Feature <= r.To
}

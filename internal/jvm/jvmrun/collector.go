package jvmrun

import (
	"math"
	"strings"
)

// Collector is a garbage collector in one of its modes.
type Collector string

// The collectors of HotSpot.
const (
	Serial        Collector = "Serial"
	Parallel      Collector = "Parallel"
	G1            Collector = "G1"
	ZGC           Collector = "ZGC" // generational
	ZGCSingle     Collector = "ZGC-single"
	Shenandoah    Collector = "Shenandoah"
	ShenandoahGen Collector = "Shenandoah-gen"
	CMS           Collector = "CMS"
	Epsilon       Collector = "Epsilon"
)

// Collectors lists them all.
var Collectors = []Collector{Serial, Parallel, G1, ZGC, ZGCSingle, Shenandoah, ShenandoahGen, CMS, Epsilon}

const (
	newest = math.MaxInt
	unlock = "-XX:+UnlockExperimentalVMOptions "
)

var selections = []struct {
	collector Collector
	from, to  int
	flags     string
}{
	{Serial, 0, newest, "-XX:+UseSerialGC"},
	{Parallel, 0, newest, "-XX:+UseParallelGC"},
	{G1, 0, newest, "-XX:+UseG1GC"},
	{ZGC, 21, 22, "-XX:+UseZGC -XX:+ZGenerational"},
	{ZGC, 23, newest, "-XX:+UseZGC"},
	{ZGCSingle, 11, 22, unlock + "-XX:+UseZGC"},
	{ZGCSingle, 23, 23, "-XX:+UseZGC -XX:-ZGenerational"},
	{Shenandoah, 0, newest, unlock + "-XX:+UseShenandoahGC"},
	{ShenandoahGen, 24, newest, unlock + "-XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational"},
	{CMS, 0, 13, "-XX:+UseConcMarkSweepGC"},
	{Epsilon, 11, newest, unlock + "-XX:+UseEpsilonGC"},
}

// Flags are the options that select a collector, or nil if no JDK of this version has it.
func (j *JDK) Flags(c Collector) []string {
	for _, row := range selections {
		if row.collector == c && row.from <= j.Major && j.Major <= row.to {
			return strings.Fields(row.flags)
		}
	}
	return nil
}

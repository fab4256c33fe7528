package agent

// #include "stacks.h"
import "C"

import (
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/probe/alloc/sites"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
)

var stackCapabilities = []jvmti.Capability{jvmti.CanGetSourceFileName, jvmti.CanGetLineNumbers}

func queueOf(sampler *C.heaptap_sampler) *C.heaptap_queue { return &sampler.queue }

// relax lets an interval that a burst has raised fall, without waiting for the next sample.
func relax(sampler *C.heaptap_sampler) { C.heaptap_pace(sampler, C.int64_t(mem.Monotonic.Now()), 0) }

// newSiteTable readies a sampler, whose interval stays between least and most, for a new table.
func newSiteTable(kind snapshot.SiteKind, sampler *C.heaptap_sampler, least, most uint64) *sites.Table {
	sampler.interval, sampler.least, sampler.most = C.uint64_t(least), C.uint64_t(least), C.uint64_t(most)
	sampler.since, sampler.cost = C.int64_t(mem.Monotonic.Now()), 0
	forgetMethods := func() {
		for i := range sampler.known {
			mem.Of(&sampler.known[i]).Publish(0)
		}
	}
	forgetMethods()
	return sites.NewTable(kind, forgetMethods)
}

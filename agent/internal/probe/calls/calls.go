// Package calls is option calls: it counts the calls of named methods.
//
// Each such method gets eight bytes of bytecode at its start, which add 1 to a counter. A JVMTI
// breakpoint would keep the method interpreted, and cannot be had after an attach.
package calls

import (
	"fmt"
	"slices"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// recordInterval keeps the counts fresh in a JVM that seldom has a snapshot.
const recordInterval = time.Minute

// Probe is option calls.
type Probe struct {
	record func(time.Time, []snapshot.CallCount)
	env    *jvmti.Env // nil while the option is off
	names  []options.Method
	stop   chan struct{} // nil unless it counts
}

// New returns a probe that gives record the counts that have no snapshot.
func New(record func(time.Time, []snapshot.CallCount)) *Probe { return &Probe{record: record} }

// Load takes the capability early. HotSpot then notes which compiled code depends on which
// method, and need not discard all of it at the first retransformation. JDK 8 would give up
// its shared archive for that, and under -Xshare:on not start.
func (p *Probe) Load(t *jvmti.Thread, settings options.Options) {
	if len(settings.Calls) > 0 && t.OffersVersion(9) {
		_ = p.openEnv(t) // Configure tries again, and reports
	}
}

func (p *Probe) openEnv(t *jvmti.Thread) (err error) {
	if p.env == nil {
		p.env, err = t.ListenInNewEnv(nil, jvmti.CanRetransformClasses)
	}
	return err
}

// Configure edits the classes of new names, and restores those of dropped ones.
func (p *Probe) Configure(t *jvmti.Thread, settings options.Options) error {
	if len(settings.Calls) == 0 {
		p.Stop(t)
		return nil
	}
	if slices.Equal(settings.Calls, p.names) {
		return nil
	}
	if p.stop != nil {
		p.recordLast(settings.Calls)
	} else if err := p.start(t); err != nil {
		p.Stop(t)
		return fmt.Errorf("option calls is off: %w", err)
	}
	p.switchTo(t.In(p.env), settings.Calls)
	return nil
}

func (p *Probe) start(t *jvmti.Thread) error {
	if err := p.openEnv(t); err != nil {
		return err
	}
	if err := t.InFrame(func() error { return defineCounterClass(t) }); err != nil {
		return err
	}
	if err := listen(t.In(p.env)); err != nil {
		return err
	}
	stop := make(chan struct{})
	p.stop = stop
	guard.Every(recordInterval, stop, func() {
		if rows := tally.rows(); len(rows) > 0 {
			p.record(time.Now(), rows)
		}
	})
	return nil
}

// switchTo retransforms the loaded classes of both the old names and the new. The JVM starts each
// from its original file, so one that the hook then leaves alone is restored.
func (p *Probe) switchTo(t *jvmti.Thread, names []options.Method) {
	tally.setNames(names)
	nameClasses(slices.Concat(p.names, names))
	loadSharedClasses(t, names)
	err := retransformLoaded(t)
	nameClasses(names)
	p.names = names
	if err != nil {
		for _, name := range names {
			tally.refuse(overload{Method: name}, err)
		}
	}
}

// loadSharedClasses loads the named bootstrap classes on JDK 8, where one from the shared archive passes no hook.
func loadSharedClasses(t *jvmti.Thread, names []options.Method) {
	if vm, err := hotspot.VM(); err != nil || t.OffersVersion(9) || !vm.Query().Enabled("UseSharedSpaces") {
		return
	}
	for _, m := range names {
		_ = t.LoadClass(javaname.EncodeModifiedUTF8(m.Class), 0) // most belong to other loaders
	}
}

func retransformLoaded(t *jvmti.Thread) error {
	classes, err := loadedClasses(t)
	defer func() {
		for _, class := range classes {
			_ = t.DeleteGlobalRef(class)
		}
	}()
	if err != nil || len(classes) == 0 || t.RetransformClasses(classes...) == nil {
		return err
	}
	// One class that the JVM refuses fails them all.
	for _, class := range classes {
		refusal := t.RetransformClasses(class)
		if refusal == nil {
			continue
		}
		name, err := t.ClassName(class)
		if err != nil {
			return err
		}
		tally.refuseClass(name, fmt.Errorf("the JVM refused to change a class of that name (%w)", refusal))
	}
	return nil
}

// Contribute adds the counts.
func (*Probe) Contribute(s *snapshot.Snapshot) { s.Calls = tally.rows() }

// recordLast writes the counts before the names change, and reports the dropped ones that never matched.
func (p *Probe) recordLast(staying []options.Method) {
	rows := tally.rows()
	p.record(time.Now(), rows)
	for _, row := range rows {
		if row.Problem == notLoaded && !slices.Contains(staying, options.Method{Class: row.Class, Name: row.Name}) {
			logUncounted(row, row.Problem)
		}
	}
}

// Stop writes the last counts and restores the classes.
func (p *Probe) Stop(t *jvmti.Thread) {
	if p.stop != nil {
		close(p.stop)
		p.stop = nil
		p.recordLast(nil)
	}
	if p.env == nil || bridge.Exiting() {
		return
	}
	t = t.In(p.env)
	p.switchTo(t, nil)
	_ = t.DisposeEnvironment() // at worst the hook stays, with no class to edit
	p.env = nil
}

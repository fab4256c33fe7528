// Package doctor makes the hook plan of a JVM from outside it, and changes nothing there.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/jvm/recording"
	"github.com/heaptap/heaptap/symbols"
	"github.com/heaptap/heaptap/vmvars"
)

// Diagnosis is what the agent would make of one JVM.
type Diagnosis struct {
	Plan    *hook.Plan
	Refusal error // why there is no plan, and the remedy
	// Features has a line for each slot of the optional features, or for why one cannot be had.
	Features string
	// Warning tells of a way of loading the agent that would fail in this JVM.
	Warning string
	// Recording has what planning read. It is nil if the JVM's symbols could not be read.
	Recording *recording.Recording
}

func (d Diagnosis) String() string {
	if d.Refusal != nil {
		return "cannot be hooked: " + d.Refusal.Error() + "\n" + d.Features
	}
	return d.Plan.String() + d.Features
}

// Examine plans for a recording, whether it replays or still fills itself from a JVM.
func Examine(r *recording.Recording) Diagnosis {
	vm, err := vmvars.Load(r, r)
	if err != nil {
		return Diagnosis{Refusal: err, Recording: r}
	}
	plan, err := hook.NewPlan(vm)
	return Diagnosis{Plan: plan, Refusal: err, Features: planFeatures(vm), Recording: r}
}

func planFeatures(vm *vmvars.VM) string {
	text := "Patched only while in use:\n"
	for _, feature := range hook.Features {
		if plan, err := feature.Plan(vm); err != nil {
			text += fmt.Sprintf("  %s: cannot be hooked: %v\n", feature, err)
		} else {
			text += plan.String()
		}
	}
	if events, err := hook.PlanMountEvents(vm); err == nil && events != nil {
		text += "Changed at start-up, with -agentpath:\n" + events.String()
	}
	return text
}

// Process examines a running JVM. An error means that it could not be looked at.
func Process(pid int, debugFile string) (Diagnosis, error) {
	library, err := symbols.FindLibJVM(pid)
	if err != nil {
		return Diagnosis{}, err
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if errors.Is(err, fs.ErrPermission) {
		return Diagnosis{}, fmt.Errorf("may not read the memory of process %d; run as root with CAP_SYS_PTRACE, or give its JAVA_HOME in place of the pid", pid)
	} else if err != nil {
		return Diagnosis{}, err
	}
	defer memory.Close()
	library.DebugFile = debugFile
	table, refusal := symbols.Open(library, memory)
	if refusal == nil {
		defer table.Close()
		d := Examine(recording.Start(table, memory))
		d.Recording.Finish(d.String())
		if vm, err := vmvars.Load(table, memory); err == nil {
			d.Warning = archiveWarning(vm)
		}
		return d, nil
	}
	return Diagnosis{Refusal: refusal}, nil
}

// Collector examines a JVM that it starts with one of a JDK's collectors.
func Collector(ctx context.Context, jdk *jvmrun.JDK, collector jvmrun.Collector, jvmOptions []string, debugFile string) (Diagnosis, error) {
	dir, err := os.MkdirTemp("", "heaptap-doctor-")
	if err != nil {
		return Diagnosis{}, err
	}
	defer os.RemoveAll(dir)
	trial, err := matrix.Case{JDK: jdk, Collector: collector}.Start(dir, matrix.Setup{JVMOptions: jvmOptions})
	if err != nil {
		return Diagnosis{}, err
	}
	defer trial.Stop()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := trial.Ready(ctx); err != nil {
		return Diagnosis{}, fmt.Errorf("%s: %w\n%s", collector, err, strings.TrimSpace(trial.Stderr()+trial.Stdout()))
	}
	d, err := Process(trial.PID, debugFile)
	if d.Warning != "" {
		trial.Kill() // a clean exit would write over the user's archive
	}
	return d, err
}

package hotspot

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
)

// SilenceExhaustionLog keeps HotSpot (11 and later) from logging "Posting Resource Exhausted event"
// on stdout, which it does only because the agent listens. It leaves alone a user who has asked
// for JVMTI's log, or for more than warnings from everything.
func SilenceExhaustionLog(t *jvmti.Thread) error {
	return t.InFrame(func() error {
		run, err := diagnosticCommands(t)
		if err != nil {
			return err
		}
		outputs, err := run("VM.log list")
		if err != nil {
			return err
		}
		_, stdout, _ := strings.Cut(outputs, "#0: stdout ")
		words := strings.Fields(stdout)
		if len(words) < 2 || !strings.HasPrefix(words[0], "all=warning") || strings.Contains(words[0], "jvmti") {
			return nil
		}
		_, err = run("VM.log output=#0 what=jvmti=off decorators=" + words[1])
		return err
	})
}

// diagnosticCommands returns a way to run jcmd's commands. It is the native method behind the
// DiagnosticCommand MBean, called without the hundreds of classes that the MBean would load.
func diagnosticCommands(t *jvmti.Thread) (run func(command string) (string, error), err error) {
	execute, err := ManagementFunction(t, "libmanagement_ext.so", "Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand")
	if err != nil {
		return nil, err
	}
	return func(command string) (string, error) {
		text, err := t.NewString(command)
		if err != nil {
			return "", err
		}
		output, err := t.CallNative(execute, 0, text)
		if err != nil {
			return "", err
		}
		return t.String(output)
	}, nil
}

// ManagementFunction returns the C function of a native method in one of the JDK's management libraries.
func ManagementFunction(t *jvmti.Thread, file, name string) (uintptr, error) {
	folders, err := t.GetSystemProperty("sun.boot.library.path")
	if err != nil {
		return 0, err
	}
	// After an upgrade, the library on disk may not fit the JVM that is running.
	if !libjvmIsOnDisk() {
		return 0, errors.New("the JDK has been replaced on disk; restart the JVM")
	}
	folder, _, _ := strings.Cut(folders, ":") // the JDK's own comes first
	library := openLibrary(filepath.Join(folder, file))
	onLoad, function := library.find("JNI_OnLoad"), library.find(name)
	if onLoad == 0 || function == 0 {
		return 0, errors.New("this Java runtime has no " + file + "; build it with the management modules")
	}
	return function, t.LoadNatives(onLoad)
}

func libjvmIsOnDisk() bool {
	self, err := procfs.Self()
	if err != nil {
		return false
	}
	mappings, err := self.ProcMaps()
	deleted := func(m *procfs.ProcMap) bool { return strings.HasSuffix(m.Pathname, "/libjvm.so (deleted)") }
	return err == nil && !slices.ContainsFunc(mappings, deleted)
}

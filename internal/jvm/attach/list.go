package attach

import (
	"errors"
	"io/fs"
	"os/user"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Summary is what can be learnt of a JVM from the outside.
type Summary struct {
	PID       int
	User      string
	Version   string // empty if its JDK does not say
	Main      string // class, jar or module, without arguments: those carry secrets
	Contained bool
	HasAgent  bool
}

// List returns the JVMs that the caller may inspect, in order of pid, and counts the processes
// named java that it may not. It sends no signal and opens no socket.
func List() (jvms []Summary, denied int, err error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, 0, err
	}
	slices.SortFunc(procs, func(a, b procfs.Proc) int { return a.PID - b.PID })
	for _, proc := range procs {
		jvm, err := inspect(proc.PID)
		if err == nil {
			jvms = append(jvms, jvm.Summary())
			_ = jvm.Close()
		} else if name, _ := proc.Comm(); name == "java" && errors.Is(err, fs.ErrPermission) {
			denied++
		}
	}
	return jvms, denied, nil
}

// Summary describes the JVM without disturbing it.
func (j *JVM) Summary() Summary {
	arguments, _ := j.proc.CmdLine()
	_, main := splitCommandLine(arguments)
	summary := Summary{PID: j.PID, User: strconv.Itoa(j.owner.uid), Version: j.version(), Main: main, Contained: j.Contained(), HasAgent: j.HasAgent()}
	if account, err := user.LookupId(summary.User); err == nil {
		summary.User = account.Username
	}
	return summary
}

// version reads the release file in the nearest folder above libjvm that has one.
func (j *JVM) version() string {
	for dir := path.Dir(j.Libjvm); len(dir) > 1; dir = path.Dir(dir) {
		release, _ := j.readFile(path.Join(dir, "release"))
		for line := range strings.Lines(string(release)) {
			if version, ok := strings.CutPrefix(line, "JAVA_VERSION="); ok {
				return strings.Trim(version, "\"\r\n")
			}
		}
	}
	return ""
}

// optionsWithValue are the java launcher's options that take the next argument.
var optionsWithValue = []string{
	"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path", "--add-modules", "--limit-modules",
	"--add-exports", "--add-opens", "--add-reads", "--patch-module", "--enable-native-access", "--source",
}

// splitCommandLine returns the JVM's own options and what it runs. For a program other than the
// java launcher, that is the program's name.
func splitCommandLine(arguments []string) (options []string, main string) {
	if len(arguments) == 0 {
		return nil, ""
	}
	program := path.Base(arguments[0])
	if program != "java" {
		return arguments[1:], program
	}
	for i := 1; i < len(arguments); i++ {
		argument := arguments[i]
		if module, ok := strings.CutPrefix(argument, "--module="); ok {
			return options, module
		}
		switch {
		case slices.Contains(optionsWithValue, argument):
			i++
		case strings.HasPrefix(argument, "-"):
			options = append(options, argument)
		default:
			// An @file may hold the main class, and then the next word is the application's.
			return options, argument
		}
	}
	return options, program
}

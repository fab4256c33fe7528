// Package launch puts the agent into every JVM that a command starts, and takes it out afterwards.
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/options"
)

const (
	toolOptions = "JAVA_TOOL_OPTIONS"
	confName    = "agent.conf"

	detachTimeout = time.Minute
)

// confText has the folder's path as its argument. The agent creates its log as it loads,
// so the logs' names list the JVMs, even those that have no record yet.
const confText = `file = "%[1]s/jvm-%%p.htap"
log = "%[1]s/jvm-%%p.log"
max_size = 1g
interval = 2s
force = on
graph = growth
`

// Folder holds the files of one command's JVMs.
type Folder struct {
	Path string
	JVMs int // how many loaded the agent; StopAgents sets it

	argument string // for each JVM
}

// CheckOptions refuses agent options that are wrong, or that a Folder must set itself.
func CheckOptions(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		key, _, hasValue := strings.Cut(strings.ToLower(item), "=")
		if key = strings.TrimSpace(key); slices.Contains([]string{"file", "log", "conf"}, key) || key != "" && !hasValue {
			return fmt.Errorf("--options takes key=value pairs other than file, log and conf, not %.60q; -o chooses the folder", item)
		}
	}
	return options.Check(text)
}

// NewFolder makes a folder inside parent, or a temporary one if that is empty.
// The JVMs will load library, with extraOptions over the Folder's own.
func NewFolder(parent, library, extraOptions string) (*Folder, error) {
	parent, err := filepath.Abs(cmp.Or(parent, os.TempDir()))
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(parent, ",\"\r\n") {
		return nil, fmt.Errorf("the agent's options cannot name a folder with a comma, a double quote or a line break, as %q has; give -o another", parent)
	}
	if strings.Contains(library, "=") {
		return nil, fmt.Errorf("a JVM cannot load an agent whose path has a =, as %s does; copy it elsewhere, and name it with --library", library)
	}
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(parent, "heaptap-run-")
	if err != nil {
		return nil, err
	}
	conf := filepath.Join(path, confName)
	if err := os.WriteFile(conf, fmt.Appendf(nil, confText, strings.ReplaceAll(path, "%", "%%")), 0o600); err != nil {
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	argument := strings.TrimSuffix(fmt.Sprintf("-agentpath:%s=conf=%s,%s", library, conf, extraOptions), ",")
	return &Folder{Path: path, argument: quote(argument)}, nil
}

// quote makes text one word of JAVA_TOOL_OPTIONS, which has quotes of both kinds and no escapes.
func quote(text string) string {
	if !strings.ContainsAny(text, " \t\n\v\f\r\"'") {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `"'"'"`) + `"`
}

// Environ returns an environment with the agent added. It comes first, since of two the first stays active.
func (f *Folder) Environ(environment []string) []string {
	result, value := []string(nil), f.argument
	for _, variable := range environment {
		if earlier, ok := strings.CutPrefix(variable, toolOptions+"="); ok {
			value = strings.TrimSpace(f.argument + " " + earlier)
		} else {
			result = append(result, variable)
		}
	}
	return append(result, toolOptions+"="+value)
}

// files returns the paths of the folder's files with an extension.
func (f *Folder) files(extension string) (paths []string) {
	entries, _ := os.ReadDir(f.Path) // the command may have removed it, as a clean build does
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == extension {
			paths = append(paths, filepath.Join(f.Path, entry.Name()))
		}
	}
	return paths
}

// Histories returns the paths of the snapshot files.
func (f *Folder) Histories() []string { return f.files(".htap") }

func pidOfLog(path string) int {
	pid, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "jvm-"), ".log"))
	return pid
}

// StopAgents stops the agent in each JVM that still runs. It also removes the options, so that
// the agent does not start in a JVM that a surviving process launches later.
func (f *Folder) StopAgents(ctx context.Context) error {
	err := os.Remove(filepath.Join(f.Path, confName))
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("the command removed %s; give -o a folder that it does not clean", f.Path)
	}
	logs := f.files(".log")
	f.JVMs = len(logs)
	for _, log := range logs {
		pid := pidOfLog(log)
		if stopErr := f.stopAgent(ctx, pid); stopErr != nil && hasAgent(pid) { // else it has just exited
			err = errors.Join(err, fmt.Errorf("JVM %d outlives the command, and its agent goes on forcing collections: %w; try `heaptap detach %d`", pid, stopErr, pid))
		}
	}
	return err
}

func (f *Folder) stopAgent(ctx context.Context, pid int) error {
	jvm, err := attach.Open(pid)
	if err != nil {
		return err
	}
	defer jvm.Close()
	ctx, cancel := context.WithTimeout(ctx, detachTimeout)
	defer cancel()
	// The pid may have gone to another JVM since.
	state, err := jvm.Control(ctx, control.Request{Command: control.Status})
	if err == nil && state.Active && filepath.Dir(state.File) == f.Path {
		_, err = jvm.Control(ctx, control.Request{Command: control.Detach})
	}
	return err
}

func hasAgent(pid int) bool {
	jvm, err := attach.Open(pid)
	if err != nil {
		return false
	}
	defer jvm.Close()
	return jvm.HasAgent()
}

// TakeMessages returns what the agents logged, a line each, and removes the logs.
func (f *Folder) TakeMessages() (messages []string) {
	for _, log := range f.files(".log") {
		text, _ := os.ReadFile(log)
		for line := range strings.Lines(string(text)) {
			_, message, _ := strings.Cut(line, "heaptap: ")
			if !strings.HasPrefix(message, control.WroteGraph+control.ForGrowth) { // it is routine here, and its file may be gone
				messages = append(messages, fmt.Sprintf("JVM %d: %s", pidOfLog(log), strings.TrimSpace(cmp.Or(message, line))))
			}
		}
		_ = os.Remove(log) // one that stays does no harm
	}
	return messages
}

package alert

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/wholefile"
	"github.com/heaptap/heaptap/internal/limits"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// Evidence is what goes into an OutOfMemoryError archive.
type Evidence struct {
	Header      snapshot.Header
	Description string        // of the error, in the JVM's words
	Thread      *jvmti.Thread // on which to dump the threads; without it they are left out
	History     func(io.Writer) error
	Graph       string // the path of an object graph, if there is one
	Amends      bool   // the newest archive is of this same error, so it is not one to keep
}

// Archives writes a session's archives. The newest has the name that option archive gives, and
// the first of that name stays beside it.
type Archives struct {
	snapshotFile func() string
	names        atomic.Pointer[archiveNames]
}

type archiveNames struct{ path, glob string }

// NewArchives returns archives that are off. snapshotFile gives the path of the snapshot file.
func NewArchives(snapshotFile func() string) *Archives {
	a := &Archives{snapshotFile: snapshotFile}
	a.Configure("", "")
	return a
}

// Configure takes option archive: a path, options.BesideFile, or "" for off. glob, unless it is
// empty, matches the paths that the option gave in earlier runs.
func (a *Archives) Configure(path, glob string) { a.names.Store(&archiveNames{path, glob}) }

// Path returns where the next archive goes, or "" if they are off.
func (a *Archives) Path() string {
	if path := a.names.Load().path; path != options.BesideFile {
		return path
	}
	file := a.snapshotFile()
	return strings.TrimSuffix(file, filepath.Ext(file)) + "-oom.zip"
}

func firstOf(path string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + "-first" + filepath.Ext(path)
}

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// List returns the archives that exist. With replaced, it leaves out one that the next would replace.
func (a *Archives) List(replaced bool) []string {
	path := a.Path()
	if path == "" {
		return nil
	}
	paths, _ := filepath.Glob(a.names.Load().glob)
	paths = append(paths, path, firstOf(path))
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(other string) bool {
		return !isFile(other) || replaced && other == path && isFile(firstOf(path))
	})
}

// HasRoomFor reports whether an archive can take a copy of a graph and still have room for the rest.
// A file on tmpfs takes the JVM's memory too.
func (a *Archives) HasRoomFor(graph string) bool {
	const rest = 16 << 20
	info, statErr := os.Stat(graph)
	room, inMemory, diskErr := limits.Disk(filepath.Dir(a.Path()))
	if statErr != nil || diskErr != nil {
		return false
	}
	if memory, err := limits.Memory(os.Getpid()); inMemory && err == nil {
		room = min(room, memory.Room())
	}
	size := uint64(info.Size())
	return room >= size+min(size, rest)
}

// Write leaves a whole archive, or none, and returns its path.
func (a *Archives) Write(evidence Evidence) (path string, err error) {
	path = a.Path()
	err = wholefile.Write(path, func(file *os.File) error {
		err := fillArchive(file, evidence)
		if err == nil && !evidence.Amends {
			keepIfFirst(path)
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w", path, err)
	}
	return path, nil
}

func keepIfFirst(path string) {
	if _, err := os.Lstat(firstOf(path)); errors.Is(err, os.ErrNotExist) && isFile(path) {
		_ = os.Rename(path, firstOf(path)) // if this fails, the new archive replaces the first
	}
}

type member struct {
	name   string
	method uint16
	write  func(io.Writer) error
}

func textMember(name, content string) member {
	return member{name, zip.Deflate, func(to io.Writer) error {
		_, err := io.WriteString(to, content)
		return err
	}}
}

// members stores the history and the graph as they are, since they are compressed already.
func (e Evidence) members() (members []member) {
	if e.Thread != nil {
		members = append(members, member{"threads.txt", zip.Deflate, func(to io.Writer) error { return dumpThreads(e.Thread, to) }})
	}
	members = append(members,
		textMember("summary.txt", summary(e.Header, e.Description)),
		textMember("flags.txt", flagsReport()),
		textMember("memory.txt", memoryReport()),
		member{snapshot.ArchiveMember, zip.Store, e.History})
	if e.Graph != "" {
		members = append(members, member{snapshot.ArchiveGraphMember, zip.Store, func(to io.Writer) error { return copyFile(to, e.Graph) }})
	}
	return members
}

func copyFile(to io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}

func fillArchive(file io.Writer, evidence Evidence) error {
	archive := zip.NewWriter(file)
	for _, member := range evidence.members() {
		to, err := archive.CreateHeader(&zip.FileHeader{Name: member.name, Method: member.method, Modified: time.Now()})
		if err == nil {
			err = member.write(to)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

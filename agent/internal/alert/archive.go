package alert

import (
	"archive/zip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/snapshot"
)

// Evidence is what goes into an OutOfMemoryError archive.
type Evidence struct {
	Header      snapshot.Header
	Description string        // of the error, in the JVM's words
	Thread      *jvmti.Thread // on which to dump the threads
	History     func(io.Writer) error
}

// WriteArchive leaves a whole archive at path, or none.
func WriteArchive(path string, evidence Evidence) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(fillArchive(file, evidence), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func fillArchive(file io.Writer, evidence Evidence) error {
	text := func(content string) func(io.Writer) error {
		return func(to io.Writer) error {
			_, err := io.WriteString(to, content)
			return err
		}
	}
	archive := zip.NewWriter(file)
	for _, member := range []struct {
		name   string
		method uint16
		write  func(io.Writer) error
	}{
		{"threads.txt", zip.Deflate, func(to io.Writer) error { return dumpThreads(evidence.Thread, to) }},
		{"summary.txt", zip.Deflate, text(summary(evidence.Header, evidence.Description))},
		{"flags.txt", zip.Deflate, text(flagsReport())},
		{"memory.txt", zip.Deflate, text(memoryReport())},
		{snapshot.ArchiveMember, zip.Store, evidence.History}, // compressed already
	} {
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

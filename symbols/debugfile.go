package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// systemDebugDir is where distributions install debug files.
const systemDebugDir = "/usr/lib/debug"

// identity is what a stripped library says about its debug file.
type identity struct {
	buildID string // in hexadecimal
	link    string // the debug file's name
	linkCRC uint32 // the checksum of its whole content
}

// readDebugFile returns the symbols of the first debug file that provably belongs to the library.
func (l Library) readDebugFile(stripped *elf.File) (*Table, error) {
	want := identity{buildID: buildID(stripped)}
	want.link, want.linkCRC = debugLink(stripped)
	if want == (identity{}) {
		return nil, fmt.Errorf("%s has %w, and no build id or debug link that a debug file could be checked against; "+
			"use a JDK that keeps its symbols, such as Temurin", l.Path, ErrStripped)
	}
	var rejected strings.Builder
	for _, path := range l.debugFileCandidates(want) {
		err := want.check(path)
		if err == nil {
			var table *Table
			if table, err = read(path, l.Base); err == nil {
				return table, nil
			}
		}
		if !errors.Is(err, fs.ErrNotExist) || path == l.DebugFile {
			fmt.Fprintf(&rejected, " (%v)", err)
		}
	}
	return nil, fmt.Errorf("%s has %w and no matching debug file%s; install this JDK's debug symbols "+
		"(Debian, Ubuntu: openjdk-N-dbg; Red Hat: java-N-openjdk-headless-debuginfo) or name the file with debug_file=PATH",
		l.Path, ErrStripped, &rejected)
}

// debugFileCandidates lists the user's choice, then the places where GDB looks.
func (l Library) debugFileCandidates(want identity) (paths []string) {
	trees := []string{l.Root + systemDebugDir}
	dir := filepath.Dir(l.Path)
	linkDirs := []string{dir, filepath.Join(dir, ".debug"), trees[0] + strings.TrimPrefix(dir, l.Root)}
	if info, err := os.Stat(l.DebugFile); err == nil && info.IsDir() {
		trees = append([]string{l.DebugFile}, trees...)
		linkDirs = append([]string{l.DebugFile}, linkDirs...)
	} else if l.DebugFile != "" {
		paths = append(paths, l.DebugFile)
	}
	if id := want.buildID; id != "" {
		for _, tree := range trees {
			paths = append(paths, filepath.Join(tree, ".build-id", id[:2], id[2:]+".debug"))
		}
	}
	if want.link != "" {
		for _, dir := range linkDirs {
			paths = append(paths, filepath.Join(dir, want.link))
		}
	}
	return paths
}

// check says why the file at path is not the wanted one. It prefers the build id, since a checksum
// means reading hundreds of megabytes.
func (want identity) check(path string) error {
	if info, err := os.Stat(path); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file", path) // opening a pipe would hold up the JVM's start
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if want.buildID != "" {
		image, err := elf.NewFile(file)
		if err != nil {
			return fmt.Errorf("%s is not an ELF file", path)
		}
		if buildID(image) != want.buildID {
			return fmt.Errorf("%s is from another build: it lacks the build id %s", path, want.buildID)
		}
		return nil
	}
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	if sum.Sum32() != want.linkCRC {
		return fmt.Errorf("%s is from another build: its checksum is not the debug link's", path)
	}
	return nil
}

// buildID returns the content of the file's GNU build id note, or nothing.
func buildID(file *elf.File) string {
	const header = 16 // the sizes of the name and of the id, the note's type, and the name "GNU"
	note := smallSection(file, ".note.gnu.build-id")
	if len(note) <= header || int(binary.LittleEndian.Uint32(note[4:])) > len(note)-header {
		return ""
	}
	return hex.EncodeToString(note[header:][:binary.LittleEndian.Uint32(note[4:])])
}

// debugLink returns the name and checksum that `objcopy --add-gnu-debuglink` recorded, or nothing.
func debugLink(file *elf.File) (name string, crc uint32) {
	text, rest, _ := bytes.Cut(smallSection(file, ".gnu_debuglink"), []byte{0})
	if len(text) == 0 || len(rest) < crc32.Size {
		return "", 0
	}
	return filepath.Base(string(text)), binary.LittleEndian.Uint32(rest[len(rest)-crc32.Size:])
}

func smallSection(file *elf.File, name string) []byte {
	const limit = 4096
	section := file.Section(name)
	if section == nil || section.Size > limit {
		return nil
	}
	data, _ := section.Data() // a section that cannot be read identifies nothing
	return data
}

// hasLocalSymbols is false after `strip --discard-all`, which keeps a table of the exports alone.
func (t *Table) hasLocalSymbols() bool {
	const infoOffset = 4
	for at := infoOffset; at < len(t.entries); at += elf.Sym64Size {
		if t.entries[at] == elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC) {
			return true
		}
	}
	return false
}

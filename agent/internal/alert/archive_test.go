package alert

import (
	"archive/zip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

func TestTheFirstArchiveStaysBesideTheNewest(t *testing.T) {
	folder := t.TempDir()
	newest, first := filepath.Join(folder, "app-oom.zip"), filepath.Join(folder, "app-oom-first.zip")
	archives := NewArchives(func() string { return filepath.Join(folder, "app.htap") })
	archives.Configure(options.BesideFile, "")
	for _, name := range []string{"first, unfinished", "first", "second", "third"} {
		history := func(to io.Writer) error {
			_, err := io.WriteString(to, name)
			return err
		}
		if path, err := archives.Write(Evidence{History: history, Amends: name == "first"}); err != nil || path != newest {
			t.Fatalf("wrote %s: %v", path, err)
		}
	}
	for path, want := range map[string]string{first: "first", newest: "third"} {
		archive, err := zip.OpenReader(path)
		if err != nil {
			t.Fatal(err)
		}
		defer archive.Close()
		if got, err := fs.ReadFile(archive, snapshot.ArchiveMember); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
		}
	}
	if files, _ := os.ReadDir(folder); len(files) != 2 {
		t.Errorf("the folder holds %v", files)
	}
	if staying := archives.List(true); !slices.Equal(staying, []string{first}) {
		t.Errorf("the next archive would leave %v", staying)
	}
}

package wholefile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAWholeFileAppears(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "file")
	for _, step := range []struct {
		text    string
		failure error
		want    string
	}{{"old", nil, "old"}, {"cut", io.ErrShortWrite, "old"}, {"new", nil, "new"}} {
		err := Write(path, func(file *os.File) error {
			_, err := file.WriteString(step.text)
			if early, _ := os.ReadFile(path); string(early) == step.text {
				t.Errorf("%q appeared early", early)
			}
			return errors.Join(err, step.failure)
		})
		got, _ := os.ReadFile(path)
		files, _ := os.ReadDir(folder)
		if !errors.Is(err, step.failure) || string(got) != step.want || len(files) != 1 {
			t.Errorf("%s: the file has %q, beside %v: %v", step.text, got, files, err)
		}
	}
}

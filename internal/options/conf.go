package options

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func readConf(path string) ([]setting, error) {
	// Opening a FIFO would otherwise hold up the JVM's start.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot read the conf file: %w; options are key=value pairs, or the path of a file of them", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxText+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the conf file: %w", err)
	}
	if len(text) > maxText {
		return nil, fmt.Errorf("%s is longer than 1 MB, so it is not a conf file", path)
	}
	return parseConf(path, string(text))
}

// cutComment removes a comment, which begins at any # outside quotes.
func cutComment(line string) string {
	var quote rune
	for i, r := range line {
		switch {
		case quote == 0 && r == '#':
			return line[:i]
		case quote == 0 && (r == '"' || r == '\'') && strings.ContainsRune(line[i+1:], r):
			quote = r
		case r == quote:
			quote = 0
		}
	}
	return line
}

func parseConf(path, text string) ([]setting, error) {
	var settings []setting
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		if line = strings.TrimSpace(cutComment(line)); line == "" {
			continue
		}
		place := fmt.Sprintf("%s:%d", path, i+1)
		s, err := splitSetting(line)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		s.place = place
		settings = append(settings, s)
	}
	return settings, nil
}

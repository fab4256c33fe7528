package options

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const off = "off"

// field makes a table row's setter from a parser and the place for its result.
func field[T any](parse func(string) (T, error), place func(*Options) *T) func(*Options, string) error {
	return func(o *Options, text string) (err error) {
		*place(o), err = parse(text)
		return err
	}
}

// orOff lets a parser take "off", however a switch spells it, for the zero value.
func orOff[T any](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (value T, err error) {
		if on, notSwitch := parseSwitch(text); notSwitch == nil && !on {
			return value, nil
		}
		if value, err = parse(text); err != nil {
			err = fmt.Errorf("%w, or off", err)
		}
		return value, err
	}
}

// oneOf parses the names of values, which are listed in the same order.
func oneOf[T any](names string, values ...T) func(string) (T, error) {
	return func(text string) (none T, err error) {
		for i, name := range strings.Split(names, ", ") {
			if strings.EqualFold(text, name) {
				return values[i], nil
			}
		}
		return none, errors.New("use one of " + names)
	}
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "on", "true", "yes", "1":
		return true, nil
	case off, "false", "no", "0":
		return false, nil
	}
	return false, errors.New("use on or off")
}

func parseText(text string) (string, error) {
	if strings.ContainsRune(text, 0) {
		return "", errors.New("leave out the NUL character")
	}
	return text, nil
}

func parsePath(text string) (string, error) {
	if _, notSwitch := parseSwitch(text); notSwitch == nil || text == "" || strings.HasSuffix(text, "/") {
		return "", errors.New("give the name of a file")
	}
	return parseText(text)
}

// parseLog takes no path for stderr, as HeapStats' logfile does.
func parseLog(text string) (string, error) {
	if text == "" || strings.EqualFold(text, "stderr") {
		return "", nil
	}
	return parsePath(text)
}

func parseArchive(text string) (string, error) {
	if on, _ := parseSwitch(text); on || strings.EqualFold(text, BesideFile) {
		return BesideFile, nil
	}
	return parsePath(text)
}

// ParseSize reads a size. As in the JVM's own flags, k, m and g are powers of 1024.
func ParseSize(text string) (uint64, error) {
	binary := strings.TrimSuffix(strings.ToLower(text), "b")
	if strings.TrimRight(binary, "kmgt") != binary {
		binary += "i"
	}
	size, err := humanize.ParseBytes(binary)
	if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, errors.New("use a size such as 512k, 256m or 2g")
	}
	return size, nil
}

// parseSizeRange reads "64k..128k". Either end may be left out, and "on" leaves out both.
func parseSizeRange(text string) (SizeRange, error) {
	sizes := SizeRange{Max: math.MaxInt64}
	if on, _ := parseSwitch(text); on {
		return sizes, nil
	}
	from, to, isRange := strings.Cut(text, "..")
	var fromErr, toErr error
	if from = strings.TrimSpace(from); from != "" {
		sizes.Min, fromErr = ParseSize(from)
	}
	if to = strings.TrimSpace(to); to != "" {
		sizes.Max, toErr = ParseSize(to)
	}
	if !isRange || fromErr != nil || toErr != nil || strings.HasPrefix(to, ".") || sizes.Min > sizes.Max || sizes.Max == 0 {
		return SizeRange{}, errors.New("use on, a window of sizes such as 64k..128k with the smaller first")
	}
	return sizes, nil
}

// parseOnOrSize reads a least size, for which "on" is one byte.
func parseOnOrSize(text string) (uint64, error) {
	if on, _ := parseSwitch(text); on {
		return 1, nil
	}
	size, err := ParseSize(text)
	if err != nil {
		err = errors.New("use on, a size such as 64k")
	}
	return size, err
}

func parseFileLimit(text string) (uint64, error) {
	size, err := ParseSize(text)
	if err == nil && size < 1<<20 {
		err = errors.New("use at least 1m")
	}
	return size, err
}

func parseInterval(text string) (time.Duration, error) {
	interval, err := time.ParseDuration(strings.ToLower(text))
	if err != nil || (interval != 0 && interval < 10*time.Millisecond) {
		return 0, errors.New("use a time of at least 10ms, such as 30s, 15m or 2h")
	}
	return interval, nil
}

func parsePause(text string) (time.Duration, error) {
	pause, err := time.ParseDuration(strings.ToLower(text))
	if err != nil || pause <= 0 || pause > time.Hour {
		return 0, errors.New("use a time of up to an hour, such as 500ms or 30s")
	}
	return pause, nil
}

func parseUpTo(limit int, unit string) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(text, unit)))
		if err != nil || n < 0 || n > limit {
			return 0, fmt.Errorf("use a whole number from 1 to %d%s", limit, unit)
		}
		return n, nil
	}
}

package options

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// setting is one key=value pair.
type setting struct {
	key, value string
	place      string // "FILE:LINE", if it is from a conf file
}

const confKey = "conf"

func splitSetting(text string) (setting, error) {
	key, value, ok := strings.Cut(text, "=")
	if !ok {
		return setting{}, fmt.Errorf("%.60q has no value; write key=value", text)
	}
	value = strings.TrimSpace(value)
	if n := len(value); n >= 2 && value[0] == value[n-1] && strings.Count(value, value[:1]) == 2 && strings.ContainsAny(value[:1], `"'`) {
		value = value[1 : n-1]
	}
	return setting{key: strings.ToLower(strings.TrimSpace(key)), value: value}, nil
}

// splitOptions splits at commas. A lone word that names no option is a conf file, as for HeapStats.
func splitOptions(text string) ([]setting, error) {
	if len(text) > maxText {
		return nil, errors.New("the options are longer than 1 MB")
	}
	text = strings.TrimSpace(text)
	if _, isOption := find(strings.ToLower(text)); text != "" && !isOption && !strings.ContainsAny(text, "=,") {
		return []setting{{key: confKey, value: text}}, nil
	}
	var settings []setting
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		s, err := splitSetting(item)
		if err != nil {
			return nil, fmt.Errorf("option %w", err)
		}
		settings = append(settings, s)
	}
	return settings, nil
}

// with applies a conf file first, so that the options beside it win wherever they stand.
func (o Options) with(text string, readConf func(path string) ([]setting, error)) (Options, error) {
	settings, err := splitOptions(text)
	if err != nil {
		return o, err
	}
	isConf := func(s setting) bool { return s.key == confKey }
	var fromFile []setting
	if i := slices.IndexFunc(settings, isConf); i >= 0 {
		if slices.ContainsFunc(settings[i+1:], isConf) {
			return o, errors.New("option conf is given twice; join the files")
		}
		if fromFile, err = readConf(settings[i].value); err != nil {
			return o, err
		}
		settings = slices.Delete(settings, i, i+1)
	}

	given := map[string]string{}
	maps.Copy(given, o.given)
	o.given = given
	fromFile, o.Ignored = translateHeapStats(fromFile)
	for _, s := range slices.Concat(fromFile, settings) {
		if err := o.apply(s); err != nil {
			if s.place != "" {
				err = fmt.Errorf("%s: %w", s.place, err)
			}
			return o, err
		}
	}
	return o, nil
}

func (o *Options) apply(s setting) error {
	row, ok := find(s.key)
	if !ok {
		return fmt.Errorf("unknown option %.60q; the options are %s", s.key, strings.Join(Names(), ", "))
	}
	if err := row.set(o, s.value); err != nil {
		return fmt.Errorf("option %s cannot be %.60q: %w", s.key, s.value, err)
	}
	o.given[s.key] = s.value
	return nil
}

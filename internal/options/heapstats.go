package options

import (
	"slices"
	"strconv"
	"strings"
)

// heapStatsKey is a key of HeapStats' heapstats.conf that has a counterpart.
type heapStatsKey struct {
	key, option string
	values      map[string]string // those that are spelled differently
	unit        string
}

var heapStatsKeys = []heapStatsKey{
	{key: "logfile", option: "log"},
	{key: "collect_reftree", option: "refs", values: map[string]string{"true": "sampled", "false": "off"}},
	{key: "trigger_on_dump", option: "sigquit"},
	{key: "snapshot_interval", option: "interval", unit: "s"},
	{key: "rank_level", option: "top"},
	{key: "alert_percentage", option: "alert_class"},
	{key: "javaheap_alert_percentage", option: "alert_heap"},
	{key: "metaspace_alert_threshold", option: "alert_metaspace", unit: "m"},
	{key: "check_deadlock", option: "alert_deadlock"},
	{key: "archivefile", option: "archive"},
	{key: "kill_on_error", option: "kill"},
}

// archiveSwitch turns HeapStats' archive off, whatever archivefile says.
const archiveSwitch = "trigger_on_logerror"

// builtIn is the HeapStats keys whose value "true" is what heaptap always does.
var builtIn = []string{"attach", "trigger_on_fullgc", "first_collect", archiveSwitch}

var withoutCounterpart = []string{
	"loglevel", "reduce_snapshot", "heaplogfile", "log_interval", "trigger_on_logsignal", "logsignal_normal",
	"logsignal_all", "signal_reload", "trigger_on_loglock", "thread_record_enable",
	"thread_record_buffer_size", "thread_record_filename", "thread_record_iotracer", "snmp_send", "snmp_target",
	"snmp_comname", "snmp_libpath", "logdir", "archive_command", "rank_order",
}

// translateHeapStats rewrites HeapStats' keys as ours, and returns those that have no effect.
func translateHeapStats(settings []setting) (translated []setting, ignored []string) {
	var last []setting
	for _, s := range settings {
		value := strings.ToLower(s.value)
		i := slices.IndexFunc(heapStatsKeys, func(k heapStatsKey) bool { return k.key == s.key })
		switch {
		case i >= 0:
			translated = append(translated, heapStatsKeys[i].translate(s)...)
		case s.key == archiveSwitch && value == "false":
			last = []setting{{key: "archive", value: off, place: s.place}}
		case slices.Contains(builtIn, s.key) && value == "true":
		case slices.Contains(builtIn, s.key) || slices.Contains(withoutCounterpart, s.key):
			if !slices.Contains(ignored, s.key) {
				ignored = append(ignored, s.key)
			}
		default:
			translated = append(translated, s)
		}
	}
	return append(translated, last...), ignored
}

func (k heapStatsKey) translate(s setting) []setting {
	if value, ok := k.values[strings.ToLower(s.value)]; ok {
		s.value = value
	}
	s.key, s.place = k.option, s.place+": "+k.key
	if s.value == "0" && k.option == "interval" {
		return nil // heaptap's harmless timer stays on
	}
	if _, err := strconv.Atoi(s.value); err == nil {
		s.value += k.unit
	}
	if k.option == "interval" {
		return []setting{s, {"force", "on", s.place}} // HeapStats' timer forces its snapshots
	}
	return []setting{s}
}

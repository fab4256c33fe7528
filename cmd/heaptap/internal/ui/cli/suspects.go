package cli

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/javaname"
)

// printVerdict writes a verdict for people, with at most so many suspects. printsAll names what would print them all.
func printVerdict(w io.Writer, result leaks.Result, shown int, printsAll string) error {
	out, style := bufio.NewWriter(w), table.StyleFor(w)
	headline, gap := javaname.Printable(result.Headline), "\n"
	switch result.State {
	case leaks.Growing:
		gap = "" // the first suspect is the first line
	case leaks.Healthy:
		fmt.Fprintln(out, style.Green(headline))
	case leaks.OutOfMemory, leaks.NearlyFull:
		fmt.Fprintln(out, style.Red(headline))
	default:
		fmt.Fprintln(out, headline)
	}
	for i, s := range result.Suspects[:shown] {
		fmt.Fprint(out, gap)
		writeSuspect(out, style, i+1, s)
		gap = "\n"
	}
	if shown < len(result.Suspects) {
		fmt.Fprintf(out, "\n... and %d more (%s prints all)\n", len(result.Suspects)-shown, printsAll)
	}
	if len(result.Stayed) > 0 && shown > 0 {
		fmt.Fprintln(out, "\nThese grew and stayed:")
	}
	for _, s := range result.Stayed {
		line := fmt.Sprintf("%9s  %s", s.Mark()+table.SizeChange(s.Growth).String(), s.Class)
		if len(s.Path) > 0 {
			line += " in " + s.Path.String()
		}
		if s.Cache != "" {
			line += "; " + s.Cache
		}
		fmt.Fprintln(out, javaname.Printable(line))
	}
	if result.Next != "" {
		fmt.Fprintf(out, "\n%s\n", javaname.Printable(result.Next))
	}
	return out.Flush()
}

// pace says how fast a suspect grows, or else how large it is.
func pace(s leaks.Suspect) string {
	bytes, objects := s.Mark()+perHour(s.BytesPerHour), table.CountChange(whole(s.ObjectsPerHour))
	switch {
	case s.Kind.Counted() && s.ObjectsPerHour == 0:
		return table.Count(s.Objects).String()
	case s.BytesPerHour == 0 && s.ObjectsPerHour == 0:
		return s.Mark() + table.Size(s.Bytes).String()
	case s.Kind == leaks.Thread:
		return fmt.Sprintf("%s threads/h", objects)
	case s.Kind == leaks.Descriptor:
		return fmt.Sprintf("%s descriptors/h", objects)
	case s.Kind == leaks.ClassLoader:
		return fmt.Sprintf("%s loaders/h and %s", objects, bytes)
	}
	return bytes
}

func writeSuspect(w io.Writer, style table.Style, rank int, s leaks.Suspect) {
	number := fmt.Sprintf("%d. ", rank)
	fmt.Fprintf(w, "%s%s   %s", number, style.Bold(javaname.Printable(s.Title())), style.Red(pace(s)))
	if s.Snapshots > 0 {
		fmt.Fprintf(w, " over %s snapshots", table.Count(s.Snapshots))
	}
	if outlook := s.Outlook(); outlook != "" {
		fmt.Fprint(w, "; ", outlook)
	}
	fmt.Fprintln(w)

	labelWidth := len("evidence")
	if len(s.AllocatedAt) > 0 {
		labelWidth = len("allocated at")
	}
	section := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(w, "%*s%s %s\n", len(number), "", style.Dim(fmt.Sprintf("%-*s", labelWidth, label)), javaname.Printable(line))
				label = ""
			}
		}
	}
	section("held by", pathLines(s.Path)...)
	if len(s.Path) > 1 {
		section("holder", s.Holder)
	}
	var companions []string
	for _, c := range s.Companions {
		companions = append(companions, javaname.Simple(c.Class)+" "+perHour(c.BytesPerHour))
	}
	section("with", strings.Join(companions, ", "))
	if len(s.AllocatedAt) > 0 {
		section("allocated at", s.AllocatedAt[:min(len(s.AllocatedAt), shownFrames(s.AllocatedAt))]...)
		if s.AllocatedClass != "" && s.AllocatedClass != s.Class {
			section("", "(that is where its "+javaname.Simple(s.AllocatedClass)+" are allocated)")
		}
	}
	section("evidence", s.Evidence...)
}

// pathLines gives each field its own line if the path is long, as those through a framework are.
func pathLines(path leaks.Path) []string {
	const widest = 110
	if len(path.String()) <= widest {
		return []string{path.String()}
	}
	var lines []string
	for i := range path {
		hops := path[i : i+1].Hops()
		if i < len(path)-1 && path[i].Proven == "" {
			hops = hops[:len(hops)-1] // the next field names its class
		}
		if lines = append(lines, strings.Join(hops, " -> ")); i > 0 {
			lines[i] = " " + path.Separator() + lines[i]
		}
	}
	return lines
}

// shownFrames reaches past the JDK's frames, to the code that the user can open.
func shownFrames(stack []string) int {
	const ofApplication = 3
	return ofApplication + javaname.FirstOfApplication(stack)
}

func perHour(bytes float64) string { return table.SizeChange(whole(bytes)).String() + "/h" }

// whole rounds a rate, but never down to nothing.
func whole(rate float64) int64 {
	if rate > 0 && rate < 1 {
		return 1
	}
	return int64(math.Round(rate))
}

var suspectColumns = []table.Column[leaks.Suspect]{
	{Key: "class", Value: func(s leaks.Suspect) any { return s.Class }},
	{Key: "kind", Value: func(s leaks.Suspect) any { return string(s.Kind) }},
	{Key: "holder", Value: func(s leaks.Suspect) any { return s.Holder }},
	{Key: "path", Value: func(s leaks.Suspect) any { return s.Path.String() }},
	{Key: "bytes_per_hour", Value: func(s leaks.Suspect) any { return whole(s.BytesPerHour) }},
	{Key: "objects_per_hour", Value: func(s leaks.Suspect) any { return whole(s.ObjectsPerHour) }},
	{Key: "bytes", Value: func(s leaks.Suspect) any { return s.Bytes }},
	{Key: "objects", Value: func(s leaks.Suspect) any { return s.Objects }},
	{Key: "snapshots", Value: func(s leaks.Suspect) any { return s.Snapshots }},
	{Key: "seconds_to_exhaustion", Value: func(s leaks.Suspect) any {
		if s.Exhaustion == 0 {
			return nil
		}
		return int64(s.Exhaustion / time.Second)
	}},
	{Key: "companions", Value: func(s leaks.Suspect) any {
		classes := []string{}
		for _, c := range s.Companions {
			classes = append(classes, c.Class)
		}
		return classes
	}},
	{Key: "allocated_at", Value: func(s leaks.Suspect) any { return append([]string{}, s.AllocatedAt...) }},
	{Key: "evidence", Value: func(s leaks.Suspect) any { return append([]string{}, s.Evidence...) }},
	{Key: "growth", Value: func(s leaks.Suspect) any { return s.Growth }},
	{Key: "estimate", Value: func(s leaks.Suspect) any { return s.Estimate }},
	{Key: "proven", Value: func(s leaks.Suspect) any { return s.Proven }},
	{Key: "cache", Value: func(s leaks.Suspect) any { return s.Cache }},
}

// Command bench measures what heaptap costs a JVM, beside JFR's ObjectCountAfterGC event.
//
// The effects are smaller than the difference between two JVM processes, so it switches each tool
// on and off inside one JVM, in alternating rounds, and compares within a round.
package main

import (
	"context"
	"embed"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

//go:embed java/*.java apps
var sources embed.FS

// A suite measures one kind of cost, on each heap that the flags select.
type suite struct {
	name     string
	leastJDK int // 17 has the safepoint log that is read here, and JFR's allocation sampler
	defaults selection
	run      func(*bench, context.Context, heap, []mode) error
}

var suites = []suite{
	{"full", 8, selection{"Serial,Parallel,G1", "map,classes,arrays", "1M,10M", "off,default,exact,jfr"}, (*bench).fullPauses},
	{"concurrent", 17, selection{"G1,ZGC,Shenandoah", "map", "10M", "default,jfr"}, (*bench).concurrentPauses},
	{"stalls", 17, selection{"ZGC", "map", "5M", "default"}, (*bench).stallsUnderShortage},
	{"young", 17, selection{"Serial,Parallel,G1", "map", "100k", "default"}, (*bench).youngCost},
	{"footprint", 8, selection{"Parallel,G1", "map,classes", "100k", "default"}, (*bench).footprint},
	{"dump", 17, selection{"Parallel,G1", "map", "10M", "default"}, (*bench).againstHeapDump},
	{"graph", 17, selection{"G1,ZGC", "shuffled,h2", "10M", "default"}, (*bench).graphAgainstDump},
	{"graph-linear", 17, selection{"G1", "map,list,array,threads", "10M,100M", "default"}, (*bench).graphScaling},
	{"alloc", 17, selection{"G1", "map", "5M", "default"}, (*bench).samplingCost},
	{"sample", 17, selection{"G1", "map", "5M", "default"}, (*bench).sampleCost},
	{"offheap", 17, selection{"Serial", "map", "1k", "default"}, (*bench).offHeapCost},
	{"calls", 25, selection{"G1", "map", "1k", "default"}, (*bench).callCost},
	{"yield", 21, selection{"G1", "map", "1k", "default"}, (*bench).yieldCost},
	{"holders-dump", 8, selection{"Parallel", "map,classes,tangle", "10M", "default"}, (*bench).holdersOfDump},
	{"holders-pid", 8, selection{"G1", "map", "10M", "default"}, (*bench).holdersOfJVM},
	{"app-healthy", 8, selection{"Parallel,G1", "tomcat,zookeeper,h2", "10k", "default"}, (*bench).checkHealthy},
	{"app-leaks", 8, selection{"Parallel,G1", "tomcat", "2k", "default"}, (*bench).checkLeaking},
	{"app-full", 8, selection{"Parallel,G1", "tomcat,zookeeper,h2", "40k", "off,default,jfr"}, (*bench).serverPauses},
	{"app-load", 8, selection{"Parallel,G1", "tomcat,zookeeper,h2", "10k", "default"}, (*bench).serverThroughput},
	{"app-commands", 17, selection{"G1", "spring", "10k", "default"}, (*bench).commandTimes},
	{"app-run", 17, selection{"G1", "spring", "1k", "default"}, (*bench).runTimes},
	{"app-instructions", 8, selection{"Parallel,G1", "tomcat,h2", "5k", "default"}, (*bench).serverInstructions},
}

// bench is what all measurements share.
type bench struct {
	jdk      *jvmrun.JDK
	library  string
	analyzer string // hprof-analyzer
	dir      string // scratch space, and the class path
	keep     string // where an application's files are left, if anywhere
	java     []string
	launcher []string // a command that runs the JVM, if any
	isBare   bool     // the JVM is left to the launcher: it gets no agent from here, and nothing attaches to it
	classes  int
	threads  int
	rounds   int
	gcs      int
	growing  bool
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var b bench
	var chosen selection
	home := flag.String("jdk", "25", "a Java home, or the version of one that \"make jdks\" installed")
	names := flag.String("suites", "full,concurrent,young,footprint,dump,graph,alloc,sample,offheap,calls,yield", "what to measure; also stalls,graph-linear,holders-dump,holders-pid,app-healthy,app-leaks,app-full,app-load,app-commands,app-run,app-instructions")
	library := flag.String("agent", "build/libheaptap.so", "the agent library, with the heaptap command beside it")
	java := flag.String("java", "", "more JVM options")
	flag.StringVar(&chosen.collectors, "collectors", "", "of Serial,Parallel,G1,ZGC,ZGC-single,Shenandoah (default: the suite's)")
	flag.StringVar(&chosen.shapes, "shapes", "", "of map,classes,tangle,arrays,array; for the graph suites also shuffled,list,threads,h2; for the app suites "+applicationNames()+", each with any of +otel+datadog+jfr (default: the suite's)")
	flag.StringVar(&chosen.objects, "objects", "", "heap sizes, such as 1M,40M (default: the suite's)")
	flag.StringVar(&chosen.modes, "modes", "", "of off,default,exact,jfr; the first three are values of refs (default: the suite's)")
	flag.StringVar(&b.analyzer, "analyzer", "build/tools/bin/hprof-analyzer", "the peer in the suite holders-dump")
	flag.StringVar(&b.keep, "keep", "", "a folder in which app-healthy and app-leaks leave their snapshots and graphs")
	flag.IntVar(&b.classes, "classes", 20_000, "classes in the shapes classes and tangle")
	flag.IntVar(&b.threads, "threads", 0, "GC threads (default: the JVM's choice; 32 for the footprint of many classes)")
	flag.IntVar(&b.rounds, "rounds", 7, "times that each mode is switched on")
	flag.IntVar(&b.gcs, "gcs", 2, "collections that are measured in a round; for full GCs, rounded up to sixteens")
	flag.BoolVar(&b.growing, "growing", false, "in full and app-full, leak 0.2% of the heap before each collection")
	flag.Parse()
	if flag.NArg() > 0 || b.rounds < 1 || b.gcs < 1 || b.classes < 1 {
		return fmt.Errorf("give flags only, and counts of at least 1; see -help")
	}
	b.java = strings.Fields(*java)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	if b.jdk, err = openJDK(*home); err != nil {
		return err
	}
	if b.library, err = filepath.Abs(*library); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "heaptap-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.compile(ctx); err != nil {
		return err
	}
	fmt.Printf("JDK %s, %d cores. Each figure is the median of %d rounds [first quartile, third].\n", b.jdk.Version, runtime.NumCPU(), b.rounds)
	for name := range strings.SplitSeq(*names, ",") {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
		if i < 0 {
			return fmt.Errorf("there is no suite %q; see -help", name)
		}
		if err := b.runSuite(ctx, suites[i], chosen.or(suites[i].defaults)); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) runSuite(ctx context.Context, s suite, chosen selection) error {
	heaps, modes, err := chosen.parse()
	if err != nil {
		return err
	}
	if b.jdk.Major < s.leastJDK {
		fmt.Printf("\n== %s needs JDK %d or later\n", s.name, s.leastJDK)
		return nil
	}
	for _, h := range heaps {
		fmt.Printf("\n== %s: %s\n", s.name, h)
		if !b.jdk.Has(h.collector) {
			fmt.Println("this JDK has no such collector")
			continue
		}
		if err := s.run(b, ctx, h, modes); err != nil {
			return fmt.Errorf("%s: %s: %w", s.name, h, err)
		}
	}
	return nil
}

func openJDK(homeOrVersion string) (*jvmrun.JDK, error) {
	major, err := strconv.Atoi(homeOrVersion)
	if err != nil {
		return jvmrun.Open(homeOrVersion)
	}
	jdk, err := jvmrun.Installed(major)
	if err != nil {
		return nil, fmt.Errorf("found no JDK %d: run \"make jdks\", or give a Java home with -jdk", major)
	}
	return jdk, nil
}

func (b *bench) compile(ctx context.Context) error {
	if err := os.CopyFS(b.dir, sources); err != nil {
		return err
	}
	return b.javac(ctx, filepath.Join(b.dir, "java"), "-d", b.dir)
}

// javac compiles the Java files in a folder.
func (b *bench) javac(ctx context.Context, folder string, options ...string) error {
	files, err := filepath.Glob(filepath.Join(folder, "*.java"))
	if err != nil {
		return err
	}
	javac := exec.CommandContext(ctx, b.jdk.Tool("javac"), slices.Concat(files, options, []string{"-J-XX:TieredStopAtLevel=1"})...)
	if out, err := javac.CombinedOutput(); err != nil {
		return fmt.Errorf("the workloads need a JDK with javac and JFR: %w\n%s", err, out)
	}
	return nil
}

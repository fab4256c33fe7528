package main

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

// quickJIT saves most of a short run's CPU time, where no time is measured.
const quickJIT = "-XX:TieredStopAtLevel=1"

// server is an application that runs with the agent, and the JVM that loads it.
type server struct {
	*subject
	app    application
	client *jvmrun.Process
	sinks  []*sink
}

// startServer runs the application and the companions that h.shape names. Its load goes round h.objects keys.
func (b *bench) startServer(ctx context.Context, h heap, options ...string) (*server, error) {
	s := &server{}
	if err := b.launch(ctx, s, h, options); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (b *bench) launch(ctx context.Context, s *server, h heap, options []string) error {
	names := strings.Split(h.shape, "+")
	var found bool
	if s.app, found = applications[names[0]]; !found {
		return fmt.Errorf("this suite's shapes are %s", applicationNames())
	}
	for _, name := range names[1:] {
		more, err := s.addCompanion(ctx, name)
		if err != nil {
			return err
		}
		options = slices.Concat(options, more)
	}
	jars, err := s.app.jars(ctx)
	if err != nil {
		return err
	}
	ports, err := freePorts(2)
	if err != nil {
		return err
	}
	keys := strconv.Itoa(h.objects)
	values := strings.NewReplacer("${port}", ports[0], "${port2}", ports[1], "${keys}", keys)
	classPath := strings.Join(append([]string{b.dir, "."}, jars...), ":")
	common := []string{"-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch", "-cp", classPath}
	if !b.isBare {
		common = append(common, "-agentpath:"+b.library+"=engine=hook,file=bench.htap")
	}
	cmd, err := b.javaCommand(ctx, h, slices.Concat(common, options, fill(values, s.app.args))...)
	if err != nil {
		return err
	}
	if err := b.install(ctx, names[0], cmd.Dir, classPath, values); err != nil {
		return err
	}
	if s.subject, err = b.startCommand(ctx, cmd); err != nil {
		return err
	}
	s.mode = refsDefault

	args := []string{"-XX:+UseSerialGC", "-Xmx256m", "-Djava.util.concurrent.ForkJoinPool.common.parallelism=1", "-cp", classPath + ":" + s.app.compileTo}
	if slices.Contains(options, quickJIT) {
		args = append(args, quickJIT)
	}
	load := exec.CommandContext(ctx, b.jdk.Tool("java"), append(args, s.app.client, ports[0], keys)...)
	load.Dir = s.Dir
	if err := s.connect(ctx, load, ports[0]); err != nil {
		return s.explain(fmt.Errorf("%w\n%s", err, s.Stdout()))
	}
	return nil
}

func applicationNames() string { return strings.Join(slices.Sorted(maps.Keys(applications)), ",") }

func freePorts(n int) (ports []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // only at the end, so that the ports differ
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

// connect starts the client once the server listens.
func (s *server) connect(ctx context.Context, load *exec.Cmd, port string) error {
	const patience, poll = 10 * time.Minute, 50 * time.Millisecond
	for deadline := time.Now().Add(patience); ; time.Sleep(poll) {
		connection, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err == nil {
			_ = connection.Close() // nothing was written
			break
		}
		if s.Exited() || time.Now().After(deadline) {
			return err
		}
	}
	var err error
	if s.client, err = jvmrun.Start(load); err != nil {
		return err
	}
	if _, err = s.client.Expect(ctx, "ok"); err != nil {
		return fmt.Errorf("the client: %w\n%s", err, s.client.Stderr())
	}
	return nil
}

// load sends requests, and returns the nanoseconds that they took.
func (s *server) load(ctx context.Context, requests int) (float64, error) {
	answer, err := s.client.Ask(ctx, strconv.Itoa(requests))
	if err != nil {
		return 0, s.explain(fmt.Errorf("the client: %w\n%s", err, s.client.Stderr()))
	}
	return strconv.ParseFloat(answer, 64)
}

func (s *server) close() {
	if s.client != nil {
		s.client.Kill()
	}
	if s.subject != nil {
		s.subject.close()
	}
	for _, collector := range s.sinks {
		collector.Close()
	}
}

// cpuTimes returns the nanoseconds that the agent's threads have run, and all of the JVM's.
func (s *server) cpuTimes() (agent, all float64) {
	threads, _ := procfs.AllThreads(s.PID) // if the JVM has ended, so will its load
	for _, thread := range threads {
		name, _ := thread.Comm()
		stat, _ := thread.Schedstat()
		all += float64(stat.RunningNanoseconds)
		if strings.HasPrefix(name, "heaptap") {
			agent += float64(stat.RunningNanoseconds)
		}
	}
	return agent, all
}

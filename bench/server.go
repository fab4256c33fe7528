package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

// An application is a server from a Debian package. Its folder under apps/ has its configuration and its Load.java.
type application struct {
	packages  string
	classPath []string
	config    string   // the file in which ${port} is filled in, if any
	args      []string // JVM options, "Hosted", its main class, and that class's arguments
	compileTo string   // where its Java files go
}

var applications = map[string]application{
	"tomcat": {
		"tomcat10-common", []string{"/usr/share/tomcat10/bin/bootstrap.jar", "/usr/share/tomcat10/bin/tomcat-juli.jar"}, "conf/server.xml",
		[]string{"-Dcatalina.home=/usr/share/tomcat10", "-Dcatalina.base=.", "Hosted", "org.apache.catalina.startup.Bootstrap"},
		"webapps/ROOT/WEB-INF/classes",
	},
	"zookeeper": {
		"libzookeeper-java", []string{"/usr/share/java/zookeeper.jar"}, "zoo.cfg",
		[]string{"Hosted", "org.apache.zookeeper.server.ZooKeeperServerMain", "./zoo.cfg"}, ".",
	},
	"h2": {
		"libh2-java", []string{"/usr/share/java/h2.jar"}, "",
		[]string{"-Dh2.bindAddress=127.0.0.1", "Hosted", "org.h2.tools.Server", "-tcp", "-tcpPort", "${port}", "-ifNotExists", "-baseDir", "."}, ".",
	},
}

// server is an application that runs with the agent, and the JVM that loads it.
type server struct {
	*subject
	client *jvmrun.Process
}

// startServer runs the application that h.shape names. Its load goes round h.objects keys.
func (b *bench) startServer(ctx context.Context, h heap, options ...string) (*server, error) {
	app, found := applications[h.shape]
	if !found {
		return nil, errors.New("this suite's shapes are tomcat, zookeeper and h2")
	}
	if _, err := os.Stat(app.classPath[0]); err != nil {
		return nil, fmt.Errorf("%w; on Debian 12: apt-get install %s", err, app.packages)
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	classPath := strings.Join(append([]string{b.dir}, app.classPath...), ":")
	args := slices.Concat([]string{"-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch", "-cp", classPath,
		"-agentpath:" + b.library + "=engine=hook,file=bench.htap"}, options, app.args)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "${port}", port)
	}
	cmd, err := b.javaCommand(ctx, h, args...)
	if err != nil {
		return nil, err
	}
	if err := b.install(ctx, h.shape, cmd.Dir, classPath, port); err != nil {
		return nil, err
	}
	subject, err := b.startCommand(ctx, cmd)
	if err != nil {
		return nil, err
	}
	subject.mode = refsDefault
	s := &server{subject: subject}
	load := exec.CommandContext(ctx, b.jdk.Tool("java"), "-XX:+UseSerialGC", "-Xmx256m", "-Djava.util.concurrent.ForkJoinPool.common.parallelism=1",
		"-cp", classPath+":"+filepath.Join(s.Dir, app.compileTo), "Load", port, strconv.Itoa(h.objects))
	if err := s.connect(ctx, load, port); err != nil {
		s.close()
		return nil, s.explain(err)
	}
	return s, nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

// install fills the folder in which an application runs.
func (b *bench) install(ctx context.Context, name, dir, classPath, port string) error {
	app := applications[name]
	files, err := fs.Sub(sources, "apps/"+name)
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	if app.config != "" {
		text, err := fs.ReadFile(files, app.config)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, app.config), bytes.ReplaceAll(text, []byte("${port}"), []byte(port)), 0o600); err != nil {
			return err
		}
	}
	return b.javac(ctx, dir, "-implicit:none", "-cp", classPath+":/usr/share/tomcat10/lib/servlet-api.jar", "-d", filepath.Join(dir, app.compileTo))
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
	s.subject.close()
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

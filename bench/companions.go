package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/jvm/maven"
)

// A companion is another tool in the application's JVM, as in the shape spring+otel.
type companion struct {
	javaAgent string   // from Maven Central
	options   []string // ${sink} is the only place to which it may send anything
}

var companions = map[string]companion{
	"jfr": {options: []string{"-XX:StartFlightRecording=settings=profile", "-XX:FlightRecorderOptions=repository=jfr"}},
	"otel": {"io.opentelemetry.javaagent:opentelemetry-javaagent:2.34.0", []string{
		"-Dotel.exporter.otlp.endpoint=${sink}", "-Dotel.exporter.otlp.protocol=http/protobuf", "-Dotel.bsp.schedule.delay=500",
		"-Dotel.resource.providers.aws.enabled=false", "-Dotel.resource.providers.gcp.enabled=false", "-Dotel.resource.providers.azure.enabled=false",
	}},
	"datadog": {"com.datadoghq:dd-java-agent:1.68.1", []string{
		"-Ddd.trace.agent.url=${sink}", "-Ddd.instrumentation.telemetry.enabled=false",
		"-Ddd.remote_config.enabled=false", "-Ddd.remote_configuration.enabled=false",
		"-Ddd.crashtracking.enabled=false", "-Ddd.profiling.enabled=false",
		"-Ddd.jmxfetch.enabled=false", "-Ddd.runtime.metrics.enabled=false", "-Ddd.trace.health.metrics.enabled=false", // these use StatsD's port
	}},
}

// A sink stands in for a Java agent's collector, on loopback.
type sink struct {
	*httptest.Server
	companion  string
	traceBytes atomic.Int64
}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	size, _ := io.Copy(io.Discard, r.Body)
	switch {
	case r.Method == http.MethodGet:
		http.NotFound(w, r)
	case strings.HasSuffix(r.URL.Path, "/traces"):
		s.traceBytes.Add(size)
	}
}

// addCompanion returns the JVM options that start a companion.
func (s *server) addCompanion(ctx context.Context, name string) ([]string, error) {
	c, found := companions[name]
	if !found {
		return nil, fmt.Errorf("there is no companion %q; see -help", name)
	}
	if c.javaAgent == "" {
		return c.options, nil
	}
	jars, err := maven.Jars(ctx, c.javaAgent)
	if err != nil {
		return nil, err
	}
	collector := &sink{companion: name}
	collector.Server = httptest.NewServer(collector)
	s.sinks = append(s.sinks, collector)
	return append(fill(strings.NewReplacer("${sink}", collector.URL), c.options), "-javaagent:"+jars[c.javaAgent]), nil
}

// checkCompanions fails if a Java agent has not traced the load.
func (s *server) checkCompanions() error {
	const moreThanProbes = 10_000
	for _, collector := range s.sinks {
		size := collector.traceBytes.Load()
		if size < moreThanProbes {
			return s.explain(fmt.Errorf("%s sent only %d bytes of traces", collector.companion, size))
		}
		fmt.Printf("%s sent %d bytes of traces\n", collector.companion, size)
	}
	return nil
}

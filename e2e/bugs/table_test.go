package bugs

import (
	"slices"
	"strings"
)

// bug is a public leak. docs/heap-is-growing.md links to each report.
type bug struct {
	driver         string // in testdata/bugs
	leaking, fixed string // the library's versions
	jars           string // group:artifact, of that version unless another is given
	holder         string // the field that the fix empties, or keeps from filling
	twin           string // another that the fix empties with it; it may come first if it names holder as sharing its memory
	flags          string // for the JVM
}

const jettyClient = "org.eclipse.jetty:jetty-client org.eclipse.jetty:jetty-http org.eclipse.jetty:jetty-io org.eclipse.jetty:jetty-util "

var bugs = []bug{
	{
		driver: "GuavaCompute", leaking: "33.4.8-jre", fixed: "33.5.0-jre",
		jars:   "com.google.guava:guava com.google.guava:failureaccess:1.0.3",
		holder: "bugs.GuavaCompute.NAMES", // a collection is named by the field that has it
	},
	{
		driver: "GuiceChildren", leaking: "3.0", fixed: "4.0",
		jars:   "com.google.inject:guice javax.inject:javax.inject:1 aopalliance:aopalliance:1.0 com.google.guava:guava:16.0.1",
		holder: "com.google.inject.internal.WeakKeySet.backingSet",
	},
	{
		driver: "H2Sessions", leaking: "1.4.200", fixed: "2.2.224", // 2.0.202 has the fix, but keeps each dropped table's map
		jars:   "com.h2database:h2",
		holder: "org.h2.table.RegularTable.lockExclusiveSession",
	},
	{
		driver: "JettyDestinations", leaking: "9.4.11.v20180605", fixed: "9.4.12.v20180830",
		jars:   jettyClient,
		holder: "org.eclipse.jetty.client.HttpClient.destinations",
		twin:   "org.eclipse.jetty.util.component.ContainerLifeCycle._beans",
	},
	{
		driver: "JettyWebSockets", leaking: "9.4.11.v20180605", fixed: "9.4.12.v20180830",
		jars: jettyClient + `org.eclipse.jetty:jetty-server org.eclipse.jetty:jetty-servlet org.eclipse.jetty:jetty-xml
			org.eclipse.jetty.websocket:websocket-api org.eclipse.jetty.websocket:websocket-common org.eclipse.jetty.websocket:websocket-client
			org.eclipse.jetty.websocket:websocket-server org.eclipse.jetty.websocket:websocket-servlet javax.servlet:javax.servlet-api:3.1.0`,
		holder: "org.eclipse.jetty.util.component.ContainerLifeCycle._beans",
	},
	{
		driver: "Log4jLoggers", leaking: "2.24.3", fixed: "2.25.0",
		jars:   "org.apache.logging.log4j:log4j-core org.apache.logging.log4j:log4j-api",
		holder: "org.apache.logging.log4j.core.util.internal.InternalLoggerRegistry.loggerRefByNameByMessageFactory",
	},
	{
		driver: "MicrometerRemoval", leaking: "1.6.1", fixed: "1.6.3",
		jars:   "io.micrometer:micrometer-core",
		holder: "io.micrometer.core.instrument.MeterRegistry.meterMap",
	},
	{
		driver: "NettyThreadLocal", leaking: "4.1.20.Final", fixed: "4.1.22.Final",
		jars:   "io.netty:netty-common",
		holder: "io.netty.util.internal.ObjectCleaner.LIVE_SET",
	},
	{
		driver: "ReactorSink", leaking: "3.4.16", fixed: "3.4.17",
		jars:   "io.projectreactor:reactor-core org.reactivestreams:reactive-streams:1.0.3",
		holder: "reactor.core.publisher.SinkEmptyMulticast.subscribers",
	},
	{
		driver: "RxRepeatWhen", leaking: "2.0.0", fixed: "2.0.1",
		jars:   "io.reactivex.rxjava2:rxjava org.reactivestreams:reactive-streams:1.0.3",
		holder: "io.reactivex.subjects.PublishSubject.subscribers",
	},
	{
		driver: "RxReplay", leaking: "2.2.5", fixed: "2.2.6",
		jars:   "io.reactivex.rxjava2:rxjava org.reactivestreams:reactive-streams:1.0.3",
		holder: "io.reactivex.internal.operators.observable.ObservableReplay$InnerDisposable.index",
	},
	{
		driver: "SpringRetry", leaking: "1.2.4.RELEASE", fixed: "1.3.0",
		jars: `org.springframework.retry:spring-retry org.springframework:spring-core:5.3.39 org.springframework:spring-jcl:5.3.39
			org.springframework:spring-aop:5.3.39 org.springframework:spring-beans:5.3.39 org.springframework:spring-context:5.3.39
			org.springframework:spring-expression:5.3.39`,
		holder: "org.springframework.retry.annotation.AnnotationAwareRetryOperationsInterceptor.delegates",
		// The fix holds the entries softly, so they pile up for minutes before the JVM clears any. This shortens that wait.
		flags: "-XX:SoftRefLRUPolicyMSPerMB=1",
	},
	{
		driver: "SqliteBusyHandler", leaking: "3.36.0.3", fixed: "3.39.3.0",
		jars:   "org.xerial:sqlite-jdbc",
		holder: "JNI global references",
	},
	{
		driver: "VertxExecutors", leaking: "3.5.1", fixed: "3.5.4",
		jars: `io.vertx:vertx-core io.netty:netty-all:4.1.19.Final com.fasterxml.jackson.core:jackson-core:2.9.6
			com.fasterxml.jackson.core:jackson-databind:2.9.6 com.fasterxml.jackson.core:jackson-annotations:2.9.0`,
		holder: "io.vertx.core.impl.CloseHooks.closeHooks",
	},
}

func (b bug) artifacts(version string) []string {
	artifacts := strings.Fields(b.jars)
	for i, artifact := range artifacts {
		if strings.Count(artifact, ":") == 1 {
			artifacts[i] += ":" + version
		}
	}
	return artifacts
}

func allArtifacts() (all []string) {
	for _, b := range bugs {
		all = slices.Concat(all, b.artifacts(b.leaking), b.artifacts(b.fixed))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Package agent is the JVMTI agent: it follows the JVM's life cycle, runs an engine that counts
// live objects, and writes what the engine finds to a snapshot file.
//
// # Building an agent
//
// An agent is a main package that calls [Start] from an init function. With no [Extension] it is
// heaptap's own. It is linked by a script, since -buildmode=c-shared would give Go the JVM's
// signals and environment:
//
//	scripts/link-agent.sh ./examples/largestarrays build/largestarrays.so
//	java -agentpath:build/largestarrays.so=file=app.htap -jar app.jar
//
// It takes heaptap's options, and the heaptap command controls it. A JVM runs one such agent.
//
// # What an extension may do
//
// Extensions run only with the hook engine. The visitor runs on the collector's threads, under the
// rules of [hook.Visitor]. After is ordinary Go, with these differences:
//
//   - The environment is not the JVM's, and there are no arguments.
//   - Signals belong to the JVM, so do not use os/signal.
//   - Stdout is the application's. Write to stderr with syscall.Write, since os.Stderr ends the
//     process if it is a broken pipe.
//   - The next snapshot waits until After returns.
//
// A panic in After unhooks the engine, and the agent can be attached again. A panic in a goroutine
// that the extension starts, or a fatal error of the Go runtime, stops the agent until the JVM
// restarts. Either way the application goes on.
package agent

// Package e2e holds the tests that run the agent and the command line against real JVMs,
// a file for each topic. Their helpers are in e2e/internal/jvmtest.
package e2e

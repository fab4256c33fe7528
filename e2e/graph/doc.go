// Package graph tests the capture of the object graph on real JVMs.
package graph

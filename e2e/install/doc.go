// Package install tests each way to install heaptap, by finding a leak with what was installed.
package install

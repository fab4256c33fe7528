package alert

/*
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

static char **process_environment(void) { return environ; }

// os/exec would give the child this thread's blocked signals, and the JVM's open sockets.
static int spawn_shell(pid_t *pid, char *command, char **environment, int descriptors) {
	posix_spawn_file_actions_t files;
	int error = posix_spawn_file_actions_init(&files);
	if (error != 0) return error;
	for (int i = STDERR_FILENO + 1; i < descriptors; i++) posix_spawn_file_actions_addclose(&files, i);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);

	sigset_t none;
	sigemptyset(&none);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_USEVFORK);

	error = posix_spawn(pid, "/bin/sh", &files, &attributes, (char *[]){"sh", "-c", command, NULL}, environment);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	return error;
}
*/
import "C"

import (
	"syscall"
	"time"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/internal/limits"
)

// startCommand runs a shell command in the background, with the JVM's environment and variables.
// Its output goes to the JVM's stderr.
func startCommand(command string, variables []string) error {
	highest, err := limits.HighestOwnDescriptor()
	if err != nil {
		return err
	}
	// What the JVM opens meanwhile gets the lowest free numbers, so those are closed too.
	const margin = 256
	descriptors := highest + margin

	// Go's own environment is a private one. The shell keeps the last value of a name.
	var environment []*C.char
	for next := C.process_environment(); next != nil && *next != nil; next = (**C.char)(unsafe.Add(unsafe.Pointer(next), unsafe.Sizeof(next))) {
		environment = append(environment, *next)
	}
	for _, variable := range variables {
		text := C.CString(variable)
		defer C.free(unsafe.Pointer(text))
		environment = append(environment, text)
	}
	environment = append(environment, nil)
	text := C.CString(command)
	defer C.free(unsafe.Pointer(text))

	var pid C.pid_t
	if failure := C.spawn_shell(&pid, text, &environment[0], C.int(descriptors)); failure != 0 {
		return syscall.Errno(failure)
	}
	guard.Go(func() { reap(int(pid)) })
	return nil
}

// reap polls, since waiting would take a thread for each command that hangs.
func reap(pid int) {
	var status syscall.WaitStatus
	for range time.Tick(250 * time.Millisecond) {
		if ended, err := syscall.Wait4(pid, &status, syscall.WNOHANG, nil); ended != 0 || err != nil {
			break
		}
	}
	if status.ExitStatus() > 0 {
		log.Printf("alert_command ended with status %d", status.ExitStatus())
	}
}

// Shares signals between HotSpot and Go. Both need their own faults: HotSpot for null checks and
// safepoints, Go for recoverable panics. Every other signal stays the JVM's alone.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "boot.h"

// glibc's own sigaction. libjsig interposes the public name, and would chain Go behind the JVM,
// on the wrong stack.
int __sigaction(int, const struct sigaction *, struct sigaction *);

// runtime.sigTabT
extern struct {
	int32_t flags;
	const char *name;
	intptr_t name_length;
} go_signals[] __asm__("runtime.sigtable");
enum { GO_ALWAYS_UNBLOCKS = 128 };

static struct sigaction jvm_actions[SIGSEGV + 1], go_actions[SIGSEGV + 1];

static bool is_shared(int number) { return number == SIGSEGV || number == SIGBUS || number == SIGFPE; }

static bool is_synchronous(int number) { return is_shared(number) || number == SIGILL || number == SIGTRAP; }

// A JVM thread goes straight to the JVM's handler, and never runs Go's.
static void route_fault(int number, siginfo_t *info, void *context) {
	bool go_faulted = info->si_code > 0 && pthread_getspecific(go_thread_key) != NULL;
	const struct sigaction *action = go_faulted ? &go_actions[number] : &jvm_actions[number];
	if (action->sa_handler == SIG_DFL) {
		__sigaction(number, action, NULL);
		raise(number);
	} else if (action->sa_handler != SIG_IGN) {
		action->sa_sigaction(number, info, context);
	}
}

// Only notes the handlers that Go asks for.
int __wrap_sigaction(int number, const struct sigaction *wanted, struct sigaction *previous) {
	// Go resets a handler only to die of that signal after a fatal error.
	if (wanted == NULL || wanted->sa_handler == SIG_DFL) return __sigaction(number, wanted, previous);
	if (__sigaction(number, NULL, previous) != 0) return -1;
	if (is_shared(number)) go_actions[number] = *wanted;
	return 0;
}

static void route_faults(void) {
	for (int number = 1; number <= SIGSEGV; number++) {
		if (!is_shared(number) || __sigaction(number, NULL, &jvm_actions[number]) != 0) continue;
		struct sigaction router = jvm_actions[number];
		router.sa_sigaction = route_fault;
		router.sa_flags |= SA_SIGINFO | SA_ONSTACK;
		__sigaction(number, &router, NULL);
	}
}

void block_async_signals(sigset_t *saved) {
	sigset_t blocked;
	sigfillset(&blocked);
	for (int number = 1; number <= SIGSYS; number++)
		if (is_synchronous(number)) sigdelset(&blocked, number);
	pthread_sigmask(SIG_SETMASK, &blocked, saved);
}

const char *prepare_signals(void) {
	if (go_signals[SIGPROF].name_length < 7 || memcmp(go_signals[SIGPROF].name, "SIGPROF", 7) != 0 ||
	    !(go_signals[SIGSEGV].flags & GO_ALWAYS_UNBLOCKS))
		return "it was built with a Go release whose signal table is unknown; build it with the one in go.mod";
	if (pthread_key_create(&go_thread_key, NULL) != 0) return "the process has no thread-specific key left";
	heaptap_route_faults = route_faults;

	// Go would unblock SIGPROF, SIGCHLD and others on its threads. glibc's own two stay open.
	enum { SIGCANCEL = 32, SIGSETXID = 33 };
	for (int number = 1; number < NSIG; number++)
		if (!is_synchronous(number) && number != SIGCANCEL && number != SIGSETXID)
			go_signals[number].flags &= ~GO_ALWAYS_UNBLOCKS;
	return NULL;
}

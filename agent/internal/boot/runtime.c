// Starts the Go runtime so that it neither sees nor changes the JVM's settings.
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "boot.h"

void GO_ENTRY(int argc, char **argv);
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

pthread_key_t go_thread_key;

struct thread_start {
	void *(*function)(void *);
	void *argument;
};

static void *run_go_thread(void *allocated) {
	struct thread_start start = *(struct thread_start *)allocated;
	free(allocated);
	pthread_setspecific(go_thread_key, &go_thread_key);
	pthread_setname_np(pthread_self(), "heaptap-go");
	return start.function(start.argument);
}

// Go aborts the process when it cannot have a thread. Waiting stalls only the agent.
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
	if (function == heaptap_attach_and_lend) return __real_pthread_create(thread, attributes, function, argument);
	for (;; usleep(50 * 1000)) {
		struct thread_start *start = malloc(sizeof *start);
		if (start == NULL) continue;
		*start = (struct thread_start){function, argument};
		int error = __real_pthread_create(thread, attributes, run_go_thread, start);
		if (error != 0) free(start);
		if (error != EAGAIN) return error;
	}
}

// Go reads argv, the environment and the auxiliary vector from one block, as the kernel lays
// them out. The application's GOGC or GOMEMLIMIT is not meant for it, and a malformed one is fatal.
// Without asynchronous preemption, the only signals that Go needs are its own faults.
// A pointer near 0, made from a null in the JVM, is to fault and be recovered: invalidptr would be fatal.
static void *enter_go(void *unused) {
	static struct {
		char *argv[2];
		char *environment[3];
		unsigned long auxiliary[5][2];
	} block = {
		{"heaptap", NULL},
		{"GOMAXPROCS=2", "GODEBUG=asyncpreemptoff=1,disablethp=1,invalidptr=0", NULL},
		{{AT_PAGESZ, 0}, {AT_HWCAP, 0}, {AT_SYSINFO_EHDR, 0}, {AT_SECURE, 0}, {AT_NULL, 0}},
	};
	for (int i = 0; block.auxiliary[i][0] != AT_NULL; i++) block.auxiliary[i][1] = getauxval(block.auxiliary[i][0]);
	GO_ENTRY(1, block.argv);

	// The thread stays as a mark: by its name, the CLI sees that this JVM has the agent.
	pthread_setname_np(pthread_self(), "heaptap");
	for (;;) pause();
	return unused;
}

// Go reserves about 1.3 GB of address space as it starts, and exits the process if it cannot.
static bool has_address_space(void) {
	const size_t size = (size_t)2 << 30;
	void *probe = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return probe != MAP_FAILED && munmap(probe, size) == 0;
}

// Go's threads inherit the mask of the thread that enters it. With signals blocked there, no
// handler of the JVM or of a profiler ever runs on a goroutine's small stack.
static const char *launch(void) {
	if (!has_address_space()) return "less than 2 GB of address space is left; raise the limit (ulimit -v)";
	const char *failure = prepare_signals();
	if (failure != NULL) return failure;

	sigset_t saved;
	pthread_t thread;
	block_async_signals(&saved);
	int error = __real_pthread_create(&thread, NULL, enter_go, NULL);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (error != 0) return "the process may not start another thread; raise the limit (ulimit -u, or the cgroup's pids.max)";
	pthread_detach(thread);
	return NULL;
}

const char *start_go(void) {
	enum { TIMEOUT_MS = 10 * 1000 };
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool launched;

	pthread_mutex_lock(&lock);
	// Go raises the soft limit on open files, which the application's children would inherit.
	struct rlimit files;
	bool restore_files = !launched && getrlimit(RLIMIT_NOFILE, &files) == 0;
	const char *failure = launched ? NULL : launch();
	launched = failure == NULL;
	if (launched && !heaptap_await_go(TIMEOUT_MS))
		failure = "its Go runtime did not come up; check the limit on threads, and that the main package's init calls agent.Start";
	if (restore_files) setrlimit(RLIMIT_NOFILE, &files);
	pthread_mutex_unlock(&lock);
	return failure;
}

// Starts the Go runtime so that it neither sees nor changes the JVM's settings.
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "boot.h"

void GO_ENTRY(int argc, char **argv);

// Go reads argv, the environment and the auxiliary vector from one block, as the kernel lays
// them out. The application's GOGC or GOMEMLIMIT is not meant for it, and a malformed one is fatal.
// Without asynchronous preemption, the only signals that Go needs are its own faults.
// A pointer near 0, made from a null in the JVM, is to fault and be recovered: invalidptr would be fatal.
// With one processor Go needs few threads. The FIPS module is explained in link-agent.sh.
static void *enter_go(void *unused) {
	static struct {
		char *argv[2];
		char *environment[3];
		unsigned long auxiliary[5][2];
	} block = {
		{"heaptap", NULL},
		{"GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1,disablethp=1,invalidptr=0,containermaxprocs=0,updatemaxprocs=0,fips140=off", NULL},
		{{AT_PAGESZ, 0}, {AT_HWCAP, 0}, {AT_SYSINFO_EHDR, 0}, {AT_SECURE, 0}, {AT_NULL, 0}},
	};
	for (int i = 0; block.auxiliary[i][0] != AT_NULL; i++) block.auxiliary[i][1] = getauxval(block.auxiliary[i][0]);
	GO_ENTRY(1, block.argv);
	return unused;
}

static struct rlimit open_files;

// Runs on Go's first thread, which never ends, before Go takes an event.
static void finish_go_start(void) {
	// Go has raised the soft limit, which the application's children would inherit.
	setrlimit(RLIMIT_NOFILE, &open_files);
	// By this name the heaptap command sees that the JVM has the agent.
	pthread_setname_np(pthread_self(), "heaptap");
}

// Go's threads inherit the mask of the thread that enters it. With signals blocked there, no
// handler of the JVM or of a profiler ever runs on a goroutine's small stack.
static const char *launch(void) {
	const char *failure = check_room();
	if (failure == NULL) failure = prepare_signals();
	if (failure != NULL) return failure;
	getrlimit(RLIMIT_NOFILE, &open_files);
	heaptap_finish_go_start = finish_go_start;

	sigset_t saved;
	pthread_t thread;
	block_async_signals(&saved);
	int error = create_small_thread(&thread, enter_go);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (error != 0) return "the process may not start another thread; raise ulimit -u, or the cgroup's pids.max";
	pthread_detach(thread);
	return NULL;
}

const char *start_go(void) {
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool launched;
	pthread_mutex_lock(&lock);
	const char *failure = launched ? NULL : launch();
	launched = failure == NULL;
	pthread_mutex_unlock(&lock);
	return failure;
}

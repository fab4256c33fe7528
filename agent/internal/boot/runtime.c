// Starts the Go runtime so that it neither sees nor changes the JVM's settings.
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "boot.h"

void GO_ENTRY(int argc, char **argv);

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

static int add_thread_local_size(struct dl_phdr_info *library, size_t size, void *total) {
	(void)size;
	for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum; segment++)
		if (segment->p_type == PT_TLS) *(size_t *)total += segment->p_memsz + segment->p_align;
	return 0;
}

// glibc takes the libraries' thread-local variables out of a new thread's stack.
size_t thread_local_size(void) {
	static size_t known;
	if (__atomic_load_n(&known, __ATOMIC_RELAXED) == 0) {
		const size_t largest_page = 64 << 10;
		size_t total = 0;
		dl_iterate_phdr(add_thread_local_size, &total);
		__atomic_store_n(&known, (total + largest_page) & -largest_page, __ATOMIC_RELAXED);
	}
	return known;
}

// A thread's stack counts in full under mlockall and RLIMIT_DATA, and the default is 8 MB.
// Go's threads use theirs only for the scheduler and short calls to C. A thread that calls Java gets as much as Java's own.
enum { GO_STACK_SIZE = 256 << 10, JAVA_STACK_SIZE = 1 << 20 };

static int init_attributes(pthread_attr_t *attributes, size_t stack_size) {
	int error = __real_pthread_attr_init(attributes);
	return error != 0 ? error : pthread_attr_setstacksize(attributes, stack_size + thread_local_size());
}

int __wrap_pthread_attr_init(pthread_attr_t *attributes) { return init_attributes(attributes, GO_STACK_SIZE); }

static int create_thread(pthread_t *thread, size_t stack_size, void *(*function)(void *), void *argument) {
	pthread_attr_t attributes;
	int error = init_attributes(&attributes, stack_size);
	if (error == 0) error = __real_pthread_create(thread, &attributes, function, argument);
	pthread_attr_destroy(&attributes);
	return error;
}

// Go aborts the process when it cannot have a thread. Waiting stalls only the agent.
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
	if (function == heaptap_attach_and_lend) return create_thread(thread, JAVA_STACK_SIZE, function, argument);
	pthread_attr_t small;
	if (attributes == NULL && init_attributes(&small, GO_STACK_SIZE) == 0) attributes = &small;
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
	int error = create_thread(&thread, GO_STACK_SIZE, enter_go, NULL);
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

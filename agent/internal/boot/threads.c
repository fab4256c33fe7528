// Starts the agent's threads, with small stacks, and marks those of the Go runtime.
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "boot.h"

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
// Go's threads use theirs only for the scheduler and short calls to C.
// A thread that calls Java gets as much as Java's own.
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

int create_small_thread(pthread_t *thread, void *(*function)(void *)) { return create_thread(thread, GO_STACK_SIZE, function, NULL); }

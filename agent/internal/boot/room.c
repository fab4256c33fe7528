// Go ends the process when it cannot have what it needs to start, and never gives back what it
// took. So the limits are checked first. The amounts are those of internal/jvm/attach/room.go.
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "boot.h"

#define DESCRIPTORS 32
#define THREADS 16
#define DATA_MIB 128
#define ADDRESS_SPACE_GIB 2 // Go reserves about 1.3

#define QUOTED(number) #number
#define TEXT(number) QUOTED(number)

static rlim_t limit_on(int resource) {
	struct rlimit limit;
	return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

// Counts from the top, where the free numbers are, and takes none from the application.
static bool has_descriptors(int wanted) {
	for (int fd = (int)limit_on(RLIMIT_NOFILE) - 1; fd >= 0 && wanted > 0; fd--)
		if (fcntl(fd, F_GETFD) < 0) wanted--;
	return wanted == 0;
}

static void *pass_gate(void *gate) {
	pthread_rwlock_rdlock(gate);
	pthread_rwlock_unlock(gate);
	return NULL;
}

// Only starting threads tells: the limits count those of other processes, which may be out of sight.
// The stacks are one mapping of our own, since glibc would keep its own afterwards.
static bool has_threads(int wanted) {
	const size_t stack_size = (128 << 10) + thread_local_size(); // arm64's least
	char *stacks = mmap(NULL, wanted * stack_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	if (stacks == MAP_FAILED) return false;
	pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
	pthread_rwlock_wrlock(&gate);
	pthread_attr_t attributes;
	__real_pthread_attr_init(&attributes);
	sigset_t saved;
	block_async_signals(&saved);

	pthread_t threads[wanted];
	int started = 0;
	while (started < wanted && pthread_attr_setstack(&attributes, stacks + started * stack_size, stack_size) == 0 &&
	       __real_pthread_create(&threads[started], &attributes, pass_gate, &gate) == 0)
		started++;

	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	pthread_attr_destroy(&attributes);
	pthread_rwlock_unlock(&gate);
	for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
	munmap(stacks, wanted * stack_size);
	return started == wanted;
}

// A trial mapping would take the room for a moment, and the JVM exits when a malloc fails.
static bool has_memory(int resource, rlim_t wanted) {
	rlim_t limit = limit_on(resource);
	FILE *statm = limit != RLIM_INFINITY ? fopen("/proc/self/statm", "re") : NULL;
	if (statm == NULL) return limit == RLIM_INFINITY;
	unsigned long all_pages, data_pages;
	bool known = fscanf(statm, "%lu %*u %*u %*u %*u %lu", &all_pages, &data_pages) == 2;
	fclose(statm);
	return known && (resource == RLIMIT_DATA ? data_pages : all_pages) * getpagesize() + wanted <= limit;
}

// After mlockall(MCL_FUTURE) even a reservation counts against RLIMIT_MEMLOCK.
static bool exceeds_locked_memory(size_t size) {
	void *reserved = __real_mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (reserved == MAP_FAILED) return errno == EAGAIN;
	munmap(reserved, size);
	return false;
}

const char *check_room(void) {
	const size_t address_space = (size_t)ADDRESS_SPACE_GIB << 30;
	if (!has_descriptors(DESCRIPTORS)) return "it needs room for " TEXT(DESCRIPTORS) " file descriptors; raise ulimit -n";
	if (!has_memory(RLIMIT_DATA, DATA_MIB << 20)) return "it needs room for " TEXT(DATA_MIB) " MiB of data; raise ulimit -d";
	if (!has_memory(RLIMIT_AS, address_space)) return "it needs room for " TEXT(ADDRESS_SPACE_GIB) " GiB of address space; raise ulimit -v";
	if (limit_on(RLIMIT_AS) == RLIM_INFINITY && exceeds_locked_memory(address_space))
		return "the process locks its memory, and may not lock " TEXT(ADDRESS_SPACE_GIB) " GiB more of address space; raise ulimit -l";
	if (!has_threads(THREADS)) return "it needs room for " TEXT(THREADS) " threads; raise ulimit -u, or the cgroup's pids.max";
	return NULL;
}

bool has_room_for_jvm_too(void) {
	// HotSpot starts about 15 threads of its own, and up to two for each processor to collect and compile.
	cpu_set_t processors;
	int jvm_threads = 16 + 2 * (sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : CPU_SETSIZE);
	return limit_on(RLIMIT_AS) == RLIM_INFINITY && limit_on(RLIMIT_DATA) == RLIM_INFINITY && has_descriptors(2 * DESCRIPTORS) &&
	       has_threads(THREADS + jvm_threads);
}

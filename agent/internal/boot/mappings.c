// Go maps memory that it may never touch. mlockall makes every writable page resident, and
// RLIMIT_DATA counts them all, so Go's mappings are kept small and unlocked here.
#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "boot.h"

// Go's heap index (runtime.mheap.arenas) has a pointer for each 64 MB of the address space. It is
// mapped read-only, which costs nothing, and opened only for the addresses that Go reserves.
enum { INDEX_SIZE = 32 << 20, ARENA_SHIFT = 26 };
#ifdef __x86_64__
static const uintptr_t arena_base = 0xffff800000000000;
#else
static const uintptr_t arena_base = 0;
#endif

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static char *heap_index;
// Go maps the index just after it has reserved its first arena, while it has one thread.
static uintptr_t reserved_start, reserved_end;

static size_t index_offset(uintptr_t address) { return ((address - arena_base) >> ARENA_SHIFT) * sizeof(void *) % INDEX_SIZE; }

static bool open_index(void) {
	size_t start = index_offset(reserved_start) & -(size_t)getpagesize(), end = index_offset(reserved_end - 1) + sizeof(void *);
	return heap_index == NULL || mprotect(heap_index + start, end - start, PROT_READ | PROT_WRITE) == 0;
}

static bool protect(char *start, size_t size, int protection) {
	bool done;
	pthread_mutex_lock(&index_lock);
	if (protection == PROT_NONE) {
		reserved_start = (uintptr_t)start, reserved_end = reserved_start + size;
		done = open_index();
	} else if (heap_index == NULL && reserved_end != 0 && size == INDEX_SIZE) {
		heap_index = start;
		done = mprotect(start, size, PROT_READ) == 0 && open_index();
	} else {
		done = mprotect(start, size, protection) == 0;
	}
	pthread_mutex_unlock(&index_lock);
	return done;
}

// After mlockall(MCL_FUTURE) the kernel fills a new mapping, unless it is inaccessible.
void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
	if (!(flags & MAP_ANONYMOUS)) return __real_mmap(address, size, protection, flags, fd, offset);
	void *start = __real_mmap(address, size, PROT_NONE, flags, fd, offset);
	if (start != MAP_FAILED) {
		munlock(start, size);
		if (protect(start, size, protection)) return start;
		if (!(flags & MAP_FIXED)) munmap(start, size);
	}
	errno = ENOMEM; // on EAGAIN Go would exit the process
	return MAP_FAILED;
}

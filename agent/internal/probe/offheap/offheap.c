// Unsafe's allocateMemory, reallocateMemory and freeMemory as plain native methods, which no
// safepoint waits for.
//
// A block is what malloc returned, so the JVM's own methods and these can free each other's. A
// counted block is told from the others by a trailer in its last word: its size and whether it is
// a sample, masked with its address and a key that is new each time counting starts.
#include "offheap.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#define UNLIKELY(condition) __builtin_expect((condition) != 0, 0)

enum { FIND_CLASS = 6, THROW_NEW = 14, CALL_STATIC_VOID_METHOD = 141 };
enum { TRAILER_SIZE = sizeof(uint64_t), SAMPLED = 1 };

// A block of this size is always a sample.
enum { LARGE = 1 << 20 };

// A smaller block may take the short cuts. It is a power of two.
enum { SMALL = 1 << 16 };

// glibc gives a larger block straight back to the kernel.
enum { ALWAYS_MAPPED = 32 << 20, RELEASE_STEP = 2 << 20 };

// A jump less on each call.
void *malloc(size_t) __attribute__((noplt));
void free(void *) __attribute__((noplt));

heaptap_sampler heaptap_offheap = {HEAPTAP_QUEUE};
heaptap_unsafe_state heaptap_unsafe;

// Each thread counts on its own, since an atomic add would cost more than the JVM's methods do.
// A ledger passes to a new thread when its thread ends, and is never freed.
typedef struct ledger {
	int64_t live;
	uint64_t random;
	bool taken;
	struct ledger *next;
} __attribute__((aligned(128))) ledger;

static ledger spare = {.random = 1, .taken = true}, *ledgers = &spare;
static __thread ledger *own __attribute__((tls_model("initial-exec")));
// The same ledger, where the short cuts may be taken.
static __thread ledger *quick __attribute__((tls_model("initial-exec")));
static pthread_key_t owner;

static void give_back(void *taken) {
	own = quick = NULL;
	__atomic_store_n(&((ledger *)taken)->taken, false, __ATOMIC_RELEASE);
}

static void make_owner(void) { pthread_key_create(&owner, give_back); }

static __attribute__((noinline)) ledger *take_ledger(void) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, make_owner);
	ledger *l = __atomic_load_n(&ledgers, __ATOMIC_ACQUIRE);
	while (l != NULL && (l->taken || __atomic_exchange_n(&l->taken, true, __ATOMIC_ACQUIRE))) l = l->next;
	if (l == NULL) {
		if (posix_memalign((void **)&l, sizeof *l, sizeof *l) != 0) return &spare;
		*l = (ledger){.random = (uintptr_t)l ^ heaptap_unsafe.key, .taken = true, .next = ledgers};
		while (!__atomic_compare_exchange_n(&ledgers, &l->next, l, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {}
	}
	pthread_setspecific(owner, l);
	if (heaptap_unsafe.short_cuts) quick = l;
	return own = l;
}

static inline void enter(ledger *l, int64_t bytes) { __atomic_store_n(&l->live, l->live + bytes, __ATOMIC_RELAXED); }

static inline ledger *count(int64_t bytes) {
	ledger *l = own != NULL ? own : take_ledger();
	enter(l, bytes);
	return l;
}

int64_t heaptap_unsafe_live(void) {
	int64_t live = 0;
	for (ledger *l = __atomic_load_n(&ledgers, __ATOMIC_ACQUIRE); l != NULL; l = l->next) {
		live += __atomic_load_n(&l->live, __ATOMIC_RELAXED);
	}
	return live;
}

static inline size_t room_in(uintptr_t block) { return malloc_usable_size((void *)block) & -8; }

// glibc keeps a chunk's size and three flags in the word before the block.
static inline size_t glibc_header(uintptr_t block) { return ((size_t *)block)[-1]; }

static inline bool glibc_mapped(uintptr_t block) { return glibc_header(block) & 2; }

// For a block that has no mapping of its own.
static inline size_t glibc_room_in(uintptr_t block) { return (glibc_header(block) & -8) - sizeof(size_t); }

bool heaptap_headers_tell_sizes(void) {
	bool agree = true;
	for (size_t size = 1; agree && size < SMALL; size *= 3) {
		uintptr_t block = (uintptr_t)malloc(size);
		agree = block != 0 && room_in(block) == glibc_room_in(block);
		free((void *)block);
	}
	return agree;
}

static inline uint64_t *trailer_of(uintptr_t block, size_t room) { return (uint64_t *)(block + room - TRAILER_SIZE); }

static inline uint64_t mask(uintptr_t block) { return (block ^ heaptap_unsafe.key) * UINT64_C(0x9E3779B97F4A7C15); }

static __attribute__((noinline)) bool sample(void *jni, uintptr_t block, uint64_t size, uint64_t interval) {
	heaptap_record record = {{HEAPTAP_BEGIN, block, size, size >= LARGE ? 0 : interval}};
	int cost;
	bool queued = heaptap_sample(&heaptap_offheap, heaptap_unsafe.jvmti, jni, record, 0, &cost);
	if (size < LARGE) heaptap_pace(&heaptap_offheap, heaptap_now(), cost);
	return queued;
}

static inline uint64_t next_random(const ledger *l) { return l->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407); }

static inline bool chooses(uint64_t random, uint64_t interval, uint64_t size) { return (random >> 32) * interval >> 32 < size; }

static inline void track(void *jni, uintptr_t block, uint64_t size) {
	ledger *l = count(size);
	l->random = next_random(l);
	uint64_t interval = __atomic_load_n(&heaptap_offheap.interval, __ATOMIC_RELAXED);
	bool chosen = size >= LARGE || chooses(l->random, interval, size);
	uint64_t trailer = size | (chosen && sample(jni, block, size, interval) ? SAMPLED : 0);
	*trailer_of(block, room_in(block)) = trailer ^ mask(block);
}

// Returns the block's size, or 0 if it was not counted.
static inline uint64_t untrack(uintptr_t block, size_t room) {
	if (room == 0) return 0;
	uint64_t *place = trailer_of(block, room), trailer = *place ^ mask(block);
	if (trailer >= room) return 0;
	*(volatile uint64_t *)place = 0;
	uint64_t size = trailer & ~(uint64_t)SAMPLED;
	count(-size);
	if (trailer & SAMPLED) heaptap_push(&heaptap_offheap.queue, &(heaptap_record){{HEAPTAP_END, block}}, 0);
	return size;
}

// From JDK 9 on, Java code checks the size and throws when it is given 0.
static uintptr_t fail(void *jni, int64_t size) {
	if (size == 0 || !heaptap_unsafe.throws) return 0;
	void *class = HEAPTAP_JNI(void *, jni, FIND_CLASS, size < 0 ? "java/lang/IllegalArgumentException" : "java/lang/OutOfMemoryError");
	if (class != NULL) HEAPTAP_JNI(int, jni, THROW_NEW, class, NULL);
	return 0;
}

static inline uint64_t whole_words(int64_t size) { return ((uint64_t)size + 7) & -8; }

static __attribute__((noinline)) uintptr_t allocate_any(void *jni, int64_t size) {
	uintptr_t block = size > 0 ? (uintptr_t)malloc(whole_words(size) + TRAILER_SIZE) : 0;
	if (block == 0) return fail(jni, size);
	track(jni, block, whole_words(size));
	return block;
}

static __attribute__((noinline)) uintptr_t finish_unusual(uintptr_t block, uint64_t counted) {
	if (block == 0) {
		count(-counted);
	} else {
		*trailer_of(block, room_in(block)) = counted ^ mask(block);
	}
	return block;
}

// The short cuts are for a small block that is no sample. Saving registers and calling
// malloc_usable_size would make them a fifth slower than JDK 25's own methods.
__attribute__((aligned(64))) uintptr_t heaptap_allocate_memory(void *jni, void *unsafe, int64_t size) {
	ledger *l = quick;
	if (UNLIKELY(l == NULL) || UNLIKELY((uint64_t)size - 1 >= SMALL - 8)) return allocate_any(jni, size);
	uint64_t counted = whole_words(size), random = next_random(l);
	// The draw is not used up, so track makes the same one.
	if (UNLIKELY(chooses(random, __atomic_load_n(&heaptap_offheap.interval, __ATOMIC_RELAXED), counted))) return allocate_any(jni, size);
	enter(l, counted);
	l->random = random;
	uintptr_t block = (uintptr_t)malloc(counted + TRAILER_SIZE);
	if (UNLIKELY(block == 0) || UNLIKELY(glibc_mapped(block))) return finish_unusual(block, counted);
	*trailer_of(block, glibc_room_in(block)) = counted ^ mask(block);
	return block;
}

// One large munmap holds the lock on the address space, and so any GC thread that maps memory.
static __attribute__((noinline)) void release_in_steps(uintptr_t block, size_t room) {
	for (uintptr_t at = (block + RELEASE_STEP - 1) & -RELEASE_STEP; at + RELEASE_STEP <= block + room; at += RELEASE_STEP) {
		madvise((void *)at, RELEASE_STEP, MADV_DONTNEED);
	}
}

static __attribute__((noinline)) void free_any(uintptr_t block) {
	size_t room = room_in(block);
	untrack(block, room);
	if (room > ALWAYS_MAPPED) release_in_steps(block, room);
	free((void *)block);
}

__attribute__((aligned(64))) void heaptap_free_memory(void *jni, void *unsafe, uintptr_t block) {
	ledger *l = quick;
	if (UNLIKELY(l == NULL) || UNLIKELY(block == 0) || UNLIKELY(glibc_mapped(block))) return free_any(block);
	uint64_t *place = trailer_of(block, glibc_room_in(block)), trailer = *place ^ mask(block);
	if (UNLIKELY(trailer & ~(uint64_t)(SMALL - 8))) return free_any(block);
	enter(l, -trailer);
	*(volatile uint64_t *)place = 0;
	free((void *)block);
}

uintptr_t heaptap_reallocate_memory(void *jni, void *unsafe, uintptr_t block, int64_t size) {
	if (size == 0) free_any(block);
	if (size <= 0) return fail(jni, size);
	uint64_t old_size = untrack(block, room_in(block));
	uintptr_t moved = (uintptr_t)realloc((void *)block, whole_words(size) + TRAILER_SIZE);
	if (moved == 0) {
		if (old_size > 0) track(jni, block, old_size);
		return fail(jni, size);
	}
	track(jni, moved, whole_words(size));
	return moved;
}

// The body of a native method of a bootstrap class: it makes a JNI call under frames of that class.
void heaptap_call_from_boot(void *jni, void *class, void *self, int64_t frames, const uintptr_t *call) {
	if (frames > 1) {
		HEAPTAP_JNI(void, jni, CALL_STATIC_VOID_METHOD, class, self, self, frames - 1, call);
	} else {
		HEAPTAP_JNI(void, jni, call[0], call[1], call[2], call[3]);
	}
}

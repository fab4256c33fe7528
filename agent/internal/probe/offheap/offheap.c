// Unsafe's allocateMemory, reallocateMemory and freeMemory as plain native methods, which no
// safepoint waits for. They call malloc and JNI, and leave the counting to blocks.go.
#include "offheap.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "callgo.h"

enum { FIND_CLASS = 6, THROW_NEW = 14, CALL_STATIC_VOID_METHOD = 141 };

// glibc gives a larger block straight back to the kernel.
enum { ALWAYS_MAPPED = 32 << 20, RELEASE_STEP = 2 << 20 };

// A jump less on each call.
void *malloc(size_t) __attribute__((noplt));
void free(void *) __attribute__((noplt));
size_t malloc_usable_size(void *) __attribute__((noplt));

heaptap_sampler heaptap_offheap = {HEAPTAP_QUEUE};
heaptap_unsafe_state heaptap_unsafe;

static __thread uintptr_t counter __attribute__((tls_model("initial-exec")));
static pthread_key_t thread_end;

static void give_counter_back(void *taken) {
	counter = 0;
	__atomic_store_n((uint32_t *)taken, 0, __ATOMIC_RELEASE);
}

static void create_key(void) { pthread_key_create(&thread_end, give_counter_back); }

static __attribute__((cold, noinline)) void take_counter(void) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, create_key);
	counter = heaptap_call_go(heaptap_unsafe.take_counter, 0, 0, 0, 0, 0);
	pthread_setspecific(thread_end, (void *)counter);
}

static inline uintptr_t count(uintptr_t function, void *block, size_t usable, uint64_t size, uint64_t interval) {
	if (counter == 0) take_counter();
	return heaptap_call_go(function, counter, (uintptr_t)block, usable, size, interval);
}

static __attribute__((cold, noinline)) void begin_sample(void *jni, void *block, uint64_t size, uint64_t interval) {
	int cost;
	heaptap_record record = {{HEAPTAP_BEGIN, (uintptr_t)block, size, interval}};
	if (!heaptap_sample(&heaptap_offheap, heaptap_unsafe.jvmti, jni, record, 0, &cost)) {
		// The queue takes every end, so a sample that it refused must not have one.
		size_t usable = malloc_usable_size(block);
		count(heaptap_unsafe.untrack, block, usable, 0, 0);
		count(heaptap_unsafe.track, block, usable, size, 0);
	}
	if (interval != 0) heaptap_spend(&heaptap_offheap.rate, heaptap_now(), cost);
}

static __attribute__((cold, noinline)) void end_sample(void *block) {
	heaptap_push(&heaptap_offheap.queue, &(heaptap_record){{HEAPTAP_END, (uintptr_t)block}}, 0);
}

static inline void track(void *jni, void *block, uint64_t size) {
	size_t usable = malloc_usable_size(block);
	uint64_t interval = __atomic_load_n(&heaptap_offheap.rate.interval, __ATOMIC_RELAXED);
	uintptr_t draw = count(heaptap_unsafe.track, block, usable, size, interval);
	if (draw != HEAPTAP_NOT_SAMPLED) begin_sample(jni, block, size, draw == HEAPTAP_SAMPLED_ALWAYS ? 0 : interval);
}

// Returns the block's size, or 0 if it was not counted.
static inline uint64_t untrack(void *block, size_t usable) {
	uint64_t size = count(heaptap_unsafe.untrack, block, usable, 0, 0);
	if (size & HEAPTAP_SAMPLED_BIT) end_sample(block);
	return size & ~(uint64_t)HEAPTAP_SAMPLED_BIT;
}

// From JDK 9 on, Java code checks the size and throws when it is given 0.
static __attribute__((cold)) void *fail(void *jni, int64_t size) {
	if (size == 0 || !heaptap_unsafe.throws) return NULL;
	void *class = HEAPTAP_JNI(void *, jni, FIND_CLASS, size < 0 ? "java/lang/IllegalArgumentException" : "java/lang/OutOfMemoryError");
	if (class != NULL) HEAPTAP_JNI(int, jni, THROW_NEW, class, NULL);
	return NULL;
}

static inline uint64_t whole_words(int64_t size) { return ((uint64_t)size + 7) & -8; }

void *heaptap_allocate_memory(void *jni, void *unsafe, int64_t size) {
	void *block = size > 0 ? malloc(whole_words(size) + HEAPTAP_TRAILER_SIZE) : NULL;
	if (block == NULL) return fail(jni, size);
	track(jni, block, whole_words(size));
	return block;
}

// One large munmap holds the lock on the address space, and so any GC thread that maps memory.
static __attribute__((cold, noinline)) void release_in_steps(uintptr_t block, size_t usable) {
	for (uintptr_t at = (block + RELEASE_STEP - 1) & -RELEASE_STEP; at + RELEASE_STEP <= block + usable; at += RELEASE_STEP) {
		madvise((void *)at, RELEASE_STEP, MADV_DONTNEED);
	}
}

void heaptap_free_memory(void *jni, void *unsafe, void *block) {
	size_t usable = malloc_usable_size(block);
	untrack(block, usable);
	if (usable > ALWAYS_MAPPED) release_in_steps((uintptr_t)block, usable);
	free(block);
}

void *heaptap_reallocate_memory(void *jni, void *unsafe, void *block, int64_t size) {
	if (size == 0) heaptap_free_memory(jni, unsafe, block);
	if (size <= 0) return fail(jni, size);
	uint64_t old_size = untrack(block, malloc_usable_size(block));
	void *moved = realloc(block, whole_words(size) + HEAPTAP_TRAILER_SIZE);
	if (moved == NULL) {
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

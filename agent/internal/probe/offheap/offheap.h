#pragma once

#include "../stacks/stacks.h"

enum { HEAPTAP_NOT_SAMPLED, HEAPTAP_SAMPLED_BY_CHANCE, HEAPTAP_SAMPLED_ALWAYS };

typedef struct {
	void *jvmti;
	bool throws; // the native methods check their arguments and throw, as on JDK 8
	// These two are in blocks.go. The first returns one of the constants above, and takes no
	// sample if interval is 0. The second returns the block's size, plus 1 for a sample, or 0 if the block was not counted.
	int (*track)(void **counter, void *block, size_t usable, uint64_t size, uint64_t interval);
	uint64_t (*untrack)(void **counter, void *block, size_t usable);
} heaptap_unsafe_state;

extern heaptap_unsafe_state heaptap_unsafe;
extern heaptap_sampler heaptap_offheap;

void *heaptap_allocate_memory(void *jni, void *unsafe, int64_t size);
void *heaptap_reallocate_memory(void *jni, void *unsafe, void *block, int64_t size);
void heaptap_free_memory(void *jni, void *unsafe, void *block);
void heaptap_call_from_boot(void *jni, void *class, void *self, int64_t frames, const uintptr_t *call);

#pragma once

#include "../stacks/stacks.h"

enum { HEAPTAP_TRAILER_SIZE = 8, HEAPTAP_SAMPLED_BIT = 1 }; // sizes are whole words
enum { HEAPTAP_NOT_SAMPLED, HEAPTAP_SAMPLED_BY_CHANCE, HEAPTAP_SAMPLED_ALWAYS };

typedef struct {
	void *jvmti;
	bool throws; // the native methods check their arguments and throw, as on JDK 8
	uintptr_t take_counter, track, untrack; // the functions in blocks.go
} heaptap_unsafe_state;

extern heaptap_unsafe_state heaptap_unsafe;
extern heaptap_sampler heaptap_offheap;

void *heaptap_allocate_memory(void *jni, void *unsafe, int64_t size);
void *heaptap_reallocate_memory(void *jni, void *unsafe, void *block, int64_t size);
void heaptap_free_memory(void *jni, void *unsafe, void *block);
void heaptap_call_from_boot(void *jni, void *class, void *self, int64_t frames, const uintptr_t *call);

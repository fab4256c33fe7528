#pragma once

#include "../stacks/stacks.h"

typedef struct {
	void *jvmti;
	uint64_t key;
	bool throws; // the native methods check their arguments and throw, as on JDK 8
	bool short_cuts; // blocks have glibc's headers, and a failure need not throw
} heaptap_unsafe_state;

extern heaptap_unsafe_state heaptap_unsafe;
extern heaptap_sampler heaptap_offheap;

// For glibc's malloc only. Its debugging modes lay blocks out differently.
bool heaptap_headers_tell_sizes(void);

// The bytes of the counted blocks that were not seen to be freed, under any key.
int64_t heaptap_unsafe_live(void);

uintptr_t heaptap_allocate_memory(void *jni, void *unsafe, int64_t size);
uintptr_t heaptap_reallocate_memory(void *jni, void *unsafe, uintptr_t block, int64_t size);
void heaptap_free_memory(void *jni, void *unsafe, uintptr_t block);
void heaptap_call_from_boot(void *jni, void *class, void *self, int64_t frames, const uintptr_t *call);

#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
	uintptr_t synchronizer; // the class AbstractOwnableSynchronizer
	// Field IDs. holder is 0 where a Thread has its status itself.
	uintptr_t id, holder, status, park_blocker, owner;
} heaptap_thread_fields;

// Stores the ids of the threads that wait for a lock with no timeout, and returns how many they are.
size_t heaptap_find_waiting(void *jni, const heaptap_thread_fields *fields, void **threads, size_t count, int64_t *ids);

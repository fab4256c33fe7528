// Samples with their stacks, for the heap and for Unsafe.
#pragma once

#include "../queue/queue.h"

enum { HEAPTAP_KNOWN_METHODS = 1 << 15 };

typedef struct {
	heaptap_queue queue;
	// The methods that have been described in the queue. Go clears it when it forgets them.
	void *known[HEAPTAP_KNOWN_METHODS];

	// The mean bytes between samples. heaptap_pace moves it between least and most.
	uint64_t interval, least, most;
	int64_t since, cost;
} heaptap_sampler;

// Queues a Begin with the current thread's name and stack, and reports whether it could.
bool heaptap_sample(heaptap_sampler *sampler, void *jvmti, void *jni, heaptap_record record, int patience_ms, int *cost_ns);

// Books the cost of a sample, and reports whether that changed the interval.
bool heaptap_pace(heaptap_sampler *sampler, int64_t now, int cost_ns);

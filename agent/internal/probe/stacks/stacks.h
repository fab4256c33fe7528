// Samples with their stacks, for the heap and for Unsafe.
#pragma once

#include "../queue/queue.h"

enum { HEAPTAP_KNOWN_METHODS = 1 << 15 };

// Type rate in rate.go, which alone writes it.
typedef struct {
	uint64_t interval, least, most;
	int64_t since, cost;
} heaptap_rate;

typedef struct {
	heaptap_queue queue;
	// The methods that have been described in the queue. Go clears it when it forgets them.
	void *known[HEAPTAP_KNOWN_METHODS];
	heaptap_rate rate;
} heaptap_sampler;

// Queues a Begin with the current thread's name and stack, and reports whether it could.
bool heaptap_sample(heaptap_sampler *sampler, void *jvmti, void *jni, heaptap_record record, int patience_ms, int *cost_ns);

// Adds the cost of a sample, and reports whether that has set the interval anew. It is in rate.go.
extern int (*heaptap_spend)(heaptap_rate *rate, int64_t now, int64_t cost_ns);

#pragma once

#include <stdbool.h>
#include <stdint.h>

// libjvm's functions, and the offsets of fields in its Thread.
typedef struct {
	uintptr_t mem_allocate, current_thread, pick_next_sample;
	uintptr_t countdown, tlab_top, tlab_end, tlab_uncounted;
	bool on;
} heaptap_sampler_fix;

extern heaptap_sampler_fix heaptap_fix;

void *heaptap_allocate_outside_tlab(void *heap, uintptr_t words, bool *overhead_limit_exceeded);

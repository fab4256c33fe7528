#pragma once

#include <stdbool.h>
#include <stdint.h>

// libjvm's functions, and the offset of a field in its Thread.
typedef struct {
	uintptr_t current_thread, pick_next_sample;
	uintptr_t countdown;
	bool on;
} heaptap_sampler_fix;

extern heaptap_sampler_fix heaptap_fix;

char *heaptap_pick_next_sample(void);

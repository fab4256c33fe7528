// The start-up code that link-agent.sh adds to an agent. It needs that script's linker options,
// so it stays outside the Go packages.
#pragma once

#include <pthread.h>
#include <signal.h>

#include "../bridge/borrowed.h"

// Starts the Go runtime, once. Returns NULL, or why it could not.
const char *start_go(void);

// Readies Go's signal table and the routing of faults. Returns NULL, or why it could not.
const char *prepare_signals(void);

// Blocks, on this thread, every signal that an instruction cannot raise.
void block_async_signals(sigset_t *saved);

// Set on the threads of the Go runtime, and on no other.
extern pthread_key_t go_thread_key;

// The start-up code that link-agent.sh adds to an agent. It needs that script's linker options,
// so it stays outside the Go packages.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <sys/types.h>

#include "../bridge/borrowed.h"

// Begins to start the Go runtime, once. Returns NULL, or why it could not.
const char *start_go(void);

// Returns NULL, or the limit that the process is too near for Go to start and leave it room.
const char *check_room(void);

// In Agent_OnLoad: reports whether the agent can start now without taking what the JVM has yet to ask for.
bool has_room_for_jvm_too(void);

// Like pthread_create, for a thread that is neither Go's nor Java's.
int create_small_thread(pthread_t *thread, void *(*function)(void *));

// What to add to the size of a thread's stack.
size_t thread_local_size(void);

// The functions that the linker's --wrap hides.
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int __real_pthread_attr_init(pthread_attr_t *);
void *__real_mmap(void *, size_t, int, int, int, off_t);

// Readies Go's signal table and the routing of faults. Returns NULL, or why it could not.
const char *prepare_signals(void);

// Blocks, on this thread, every signal that an instruction cannot raise.
void block_async_signals(sigset_t *saved);

// Set on the threads of the Go runtime, and on no other.
extern pthread_key_t go_thread_key;

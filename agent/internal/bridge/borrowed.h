// No JVM thread enters Go, and no Go thread attaches to the JVM. Instead a JVM thread lends
// itself: it queues an event, then makes the calls that a goroutine asks for until it is released.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Entry INDEX of a JavaVM's, JNIEnv's or jvmtiEnv's table, as a function that returns an int.
#define HEAPTAP_FUNCTION(env, index, ...) ((int (*)(void *, __VA_ARGS__))(*(void ***)(env))[index])

enum heaptap_event {
	HEAPTAP_LOAD,
	HEAPTAP_INIT,
	HEAPTAP_ATTACH,
	HEAPTAP_DEATH,
	HEAPTAP_EXHAUSTED,
	HEAPTAP_DUMP_REQUEST,
};

typedef struct heaptap_borrowed {
	enum heaptap_event event;
	void *jni;  // NULL where the JVM gave none
	char *text; // the options, or the description of an exhausted resource

	struct heaptap_borrowed *next;
	int references; // the thread's and Go's; whoever drops the last frees this
	int state;
	uintptr_t function, arguments[6], result;
} heaptap_borrowed;

typedef struct {
	uintptr_t value;
	bool made; // false if the thread has left
} heaptap_result;

// The start-up code sets these two before the first event.
extern void *heaptap_vm;
extern void (*heaptap_route_faults)(void);

// On a JVM thread: lends it. Returns the status it was released with, or -1 after the timeout
// or once the Go runtime has died.
int heaptap_lend(enum heaptap_event event, void *jni, const char *text, int timeout_ms);

// The monotonic clock, in nanoseconds.
int64_t heaptap_now(void);

// Waits until Go takes events.
bool heaptap_await_go(int timeout_ms);

// The body of a thread that heaptap_borrow starts.
void *heaptap_attach_and_lend(void *borrowed);

// For Go. Each thread that it gets is released once.
void heaptap_watch_crash_output(int pipe, int filled);
void heaptap_announce_go(void);
heaptap_borrowed *heaptap_next_event(void);
heaptap_borrowed *heaptap_borrow(void);
heaptap_result heaptap_call(heaptap_borrowed *borrowed, uintptr_t function, const uintptr_t *arguments);
void heaptap_release(heaptap_borrowed *borrowed, int status);

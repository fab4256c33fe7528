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
	HEAPTAP_CLASS_FILE,
};

typedef struct heaptap_borrowed {
	enum heaptap_event event;
	void *jni;  // NULL where the JVM gave none
	char *text; // the options, the description of an exhausted resource, or a class's name

	struct heaptap_borrowed *next;
	int references; // the thread's and Go's; whoever drops the last frees this
	int state;
	int64_t stay_until; // a later deadline that Go has asked for
	bool awaited; // Go wants heaptap_wake_go when the thread is done
	uintptr_t function, arguments[6], result;
} heaptap_borrowed;

// The start-up code sets these before it starts Go. Outside a JVM they are NULL.
extern void *heaptap_vm;
extern void (*heaptap_route_faults)(void);
extern void (*heaptap_finish_go_start)(void);

enum { HEAPTAP_FAILED = -1, HEAPTAP_TIMED_OUT = -2 };

// On a JVM thread: lends it. Returns the status it was released with, HEAPTAP_TIMED_OUT, or
// HEAPTAP_FAILED once Go has stopped. Go gets the event even after a timeout.
int heaptap_lend(enum heaptap_event event, void *jni, const char *text, int timeout_ms);

// The monotonic clock, in nanoseconds.
int64_t heaptap_now(void);

// Has each goroutine in bridge.Await look again at what it waits for.
void heaptap_wake_go(void);

// Prints a line on stderr, unless that would block.
void heaptap_log(const char *prefix, const char *message);

// The body of a thread that heaptap_borrow starts.
void *heaptap_attach_and_lend(void *borrowed);

// For Go. Each thread that it gets is released once.
void heaptap_watch_crash_output(int pipe, int filled);
void heaptap_wake_through(int eventfd);
void heaptap_refuse_events(const char *why);
heaptap_borrowed *heaptap_take_event(void); // NULL if there is none
heaptap_borrowed *heaptap_borrow(void);     // once it is done, jni is NULL if it could not attach
bool heaptap_start_call(heaptap_borrowed *borrowed, uintptr_t function, const uintptr_t *arguments); // false if the thread has left
bool heaptap_is_done(heaptap_borrowed *borrowed); // with attaching, or with a call
void heaptap_stay(heaptap_borrowed *borrowed, int milliseconds);
void heaptap_release(heaptap_borrowed *borrowed, int status);

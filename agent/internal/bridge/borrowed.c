#define _GNU_SOURCE
#include "borrowed.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// The states of a borrowed thread. Go moves it from IDLE to CALLING or RELEASED; the thread itself makes every other move.
enum { ATTACHING, IDLE, CALLING, RELEASED, GONE };

// Calls come in runs, and waking a sleeping thread costs more than a short spin.
enum { SPIN_NS = 20 * 1000 };
// After this long Go waits in its poller, where that takes no thread.
enum { BRIEF_WAIT_NS = 200 * 1000 };
// How often a waiting thread checks that Go is still there.
enum { CHECK_SECONDS = 1 };
#define NEVER INT64_MAX

void *heaptap_vm;
void (*heaptap_route_faults)(void);
void (*heaptap_finish_go_start)(void);
static int wake_fd = -1;
static bool refusing;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static heaptap_borrowed *queue, **queue_end = &queue;

int64_t heaptap_now(void) {
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int64_t after(int milliseconds) { return heaptap_now() + milliseconds * INT64_C(1000000); }

// Waits while *word is value, until the deadline, and returns what it is then.
static int wait_while(int *word, int value, int64_t deadline) {
	for (int64_t start = heaptap_now(), time = start;; time = heaptap_now()) {
		int current = __atomic_load_n(word, __ATOMIC_ACQUIRE);
		if (current != value || time >= deadline) return current;
		if (time - start < SPIN_NS) continue;
		struct timespec left = {(deadline - time) / 1000000000, (deadline - time) % 1000000000};
		syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, deadline == NEVER ? NULL : &left, NULL, 0);
	}
}

static bool move(int *word, int from, int to) {
	if (!__atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE)) return false;
	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
	return true;
}

void heaptap_wake_through(int eventfd) { __atomic_store_n(&wake_fd, eventfd, __ATOMIC_SEQ_CST); }

void heaptap_wake_go(void) {
	int fd = __atomic_load_n(&wake_fd, __ATOMIC_SEQ_CST);
	if (fd >= 0) eventfd_write(fd, 1);
}

void heaptap_log(const char *prefix, const char *message) {
	struct pollfd error = {STDERR_FILENO, POLLOUT, 0};
	if (poll(&error, 1, 0) == 1 && error.revents == POLLOUT) dprintf(STDERR_FILENO, "%s%s\n", prefix, message);
}

void heaptap_refuse_events(const char *why) {
	heaptap_log("heaptap: not started: ", why);
	__atomic_store_n(&refusing, true, __ATOMIC_RELAXED);
}

static int crash_output = -1, crash_output_filled;

void heaptap_watch_crash_output(int pipe, int filled) { crash_output = pipe, crash_output_filled = filled; }

// Reports whether Go could not start, or has begun to print a fatal error. The first thread to find that out tells the user.
static bool go_has_died(void) {
	static bool told;
	int filled;
	if (__atomic_load_n(&refusing, __ATOMIC_RELAXED)) return true;
	if (crash_output < 0 || ioctl(crash_output, FIONREAD, &filled) != 0 || filled <= crash_output_filled) return false;
	if (!__atomic_exchange_n(&told, true, __ATOMIC_RELAXED))
		heaptap_log("\nheaptap: ", "stopped until the JVM restarts, and the application goes on; please report the fatal error above");
	return true;
}

static heaptap_borrowed *new_borrowed(int state) {
	heaptap_borrowed *borrowed = malloc(sizeof *borrowed);
	if (borrowed != NULL) *borrowed = (heaptap_borrowed){.references = 2, .state = state};
	return borrowed;
}

static void drop_reference(heaptap_borrowed *borrowed) {
	if (__atomic_sub_fetch(&borrowed->references, 1, __ATOMIC_ACQ_REL) > 0) return;
	free(borrowed->text);
	free(borrowed);
}

// Ends ATTACHING or CALLING.
static void hand_to_go(heaptap_borrowed *borrowed, int from, int to) {
	move(&borrowed->state, from, to);
	if (__atomic_load_n(&borrowed->awaited, __ATOMIC_SEQ_CST)) heaptap_wake_go();
}

// The thread leaves only between calls, so the memory that a call points to outlives it.
static int serve(heaptap_borrowed *borrowed, int64_t deadline) {
	typedef uintptr_t any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
	for (;;) {
		int64_t check = after(CHECK_SECONDS * 1000);
		int state = wait_while(&borrowed->state, IDLE, check < deadline ? check : deadline);
		if (state == RELEASED) return (int)borrowed->result;
		if (state == IDLE) {
			int64_t stay_until = __atomic_load_n(&borrowed->stay_until, __ATOMIC_SEQ_CST);
			if (stay_until > deadline) deadline = stay_until;
			bool died = go_has_died();
			if ((died || heaptap_now() >= deadline) && move(&borrowed->state, IDLE, GONE)) return died ? HEAPTAP_FAILED : HEAPTAP_TIMED_OUT;
			continue;
		}
		const uintptr_t *a = borrowed->arguments;
		borrowed->result = ((any_function *)borrowed->function)(a[0], a[1], a[2], a[3], a[4], a[5]);
		hand_to_go(borrowed, CALLING, IDLE);
	}
}

int heaptap_lend(enum heaptap_event event, void *jni, const char *text, int timeout_ms) {
	int saved_errno = errno;
	heaptap_borrowed *borrowed = go_has_died() ? NULL : new_borrowed(IDLE);
	if (borrowed == NULL) return HEAPTAP_FAILED;
	borrowed->event = event;
	borrowed->jni = jni;
	borrowed->text = text != NULL ? strdup(text) : NULL;

	pthread_mutex_lock(&queue_lock);
	*queue_end = borrowed;
	queue_end = &borrowed->next;
	pthread_mutex_unlock(&queue_lock);
	heaptap_wake_go();

	int status = serve(borrowed, after(timeout_ms));
	drop_reference(borrowed);
	errno = saved_errno;
	return status;
}

void heaptap_stay(heaptap_borrowed *borrowed, int milliseconds) {
	__atomic_store_n(&borrowed->stay_until, after(milliseconds), __ATOMIC_SEQ_CST);
}

heaptap_borrowed *heaptap_take_event(void) {
	pthread_mutex_lock(&queue_lock);
	heaptap_borrowed *borrowed = queue;
	if (borrowed != NULL) queue = borrowed->next;
	if (queue == NULL) queue_end = &queue;
	pthread_mutex_unlock(&queue_lock);
	return borrowed;
}

// The thread is attached only until Go releases it: one that stayed in native code would delay
// System.exit by 300 ms.
void *heaptap_attach_and_lend(void *argument) {
	enum { DETACH_CURRENT_THREAD = 5, ATTACH_CURRENT_THREAD_AS_DAEMON = 7, JNI_VERSION_1_8 = 0x10008 };
	struct {
		int version;
		const char *name;
		void *group;
	} thread = {JNI_VERSION_1_8, "heaptap", NULL};
	heaptap_borrowed *borrowed = argument;
	if (HEAPTAP_FUNCTION(heaptap_vm, ATTACH_CURRENT_THREAD_AS_DAEMON, void **, void *)(heaptap_vm, &borrowed->jni, &thread) == 0) {
		hand_to_go(borrowed, ATTACHING, IDLE);
		serve(borrowed, NEVER);
		HEAPTAP_FUNCTION(heaptap_vm, DETACH_CURRENT_THREAD, void *)(heaptap_vm, NULL);
	} else {
		borrowed->jni = NULL;
		hand_to_go(borrowed, ATTACHING, GONE);
	}
	drop_reference(borrowed);
	return NULL;
}

heaptap_borrowed *heaptap_borrow(void) {
	heaptap_borrowed *borrowed = new_borrowed(ATTACHING);
	pthread_t thread;
	if (borrowed == NULL || pthread_create(&thread, NULL, heaptap_attach_and_lend, borrowed) != 0) {
		free(borrowed);
		return NULL;
	}
	pthread_detach(thread);
	return borrowed;
}

bool heaptap_start_call(heaptap_borrowed *borrowed, uintptr_t function, const uintptr_t *arguments) {
	borrowed->function = function;
	memcpy(borrowed->arguments, arguments, sizeof borrowed->arguments);
	__atomic_store_n(&borrowed->awaited, false, __ATOMIC_RELAXED);
	return move(&borrowed->state, IDLE, CALLING);
}

static bool is_busy(int state) { return state == ATTACHING || state == CALLING; }

bool heaptap_is_done(heaptap_borrowed *borrowed) {
	int state = __atomic_load_n(&borrowed->state, __ATOMIC_ACQUIRE);
	if (is_busy(state) && !borrowed->awaited) state = wait_while(&borrowed->state, state, heaptap_now() + BRIEF_WAIT_NS);
	if (!is_busy(state)) return true;
	__atomic_store_n(&borrowed->awaited, true, __ATOMIC_SEQ_CST);
	return !is_busy(__atomic_load_n(&borrowed->state, __ATOMIC_SEQ_CST));
}

void heaptap_release(heaptap_borrowed *borrowed, int status) {
	borrowed->result = (uintptr_t)status;
	move(&borrowed->state, IDLE, RELEASED);
	drop_reference(borrowed);
}

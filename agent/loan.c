#define _GNU_SOURCE
#include "loan.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "queue.h"

// Go moves a loan from IDLE to CALLING or RELEASED; the lent thread makes every other move.
enum { ATTACHING, IDLE, CALLING, RELEASED, GONE };

// Calls come in runs, and waking a sleeping thread costs more than a short spin.
enum { SPIN_NS = 20 * 1000 };
// How often a waiting thread checks that Go is still there.
enum { CHECK_SECONDS = 1 };
#define NEVER INT64_MAX

void *heaptap_vm;
void (*heaptap_route_faults)(void);
static int go_is_ready;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static heaptap_loan *queue, **queue_end = &queue;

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
	if (!__atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) return false;
	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
	return true;
}

static int crash_output = -1, crash_output_filled;

void heaptap_watch_crash_output(int pipe, int filled) { crash_output = pipe, crash_output_filled = filled; }

// The first thread to find that Go has begun to print a fatal error says what that means.
static bool go_has_died(void) {
	static bool told;
	int filled;
	if (crash_output < 0 || ioctl(crash_output, FIONREAD, &filled) != 0 || filled <= crash_output_filled) return false;
	if (!__atomic_exchange_n(&told, true, __ATOMIC_RELAXED))
		dprintf(2, "\nheaptap: stopped until the JVM restarts, and the application goes on; please report the fatal error above\n");
	return true;
}

static heaptap_loan *new_loan(int state) {
	heaptap_loan *loan = malloc(sizeof *loan);
	if (loan != NULL) *loan = (heaptap_loan){.owners = 2, .state = state};
	return loan;
}

static void disown(heaptap_loan *loan) {
	if (__atomic_sub_fetch(&loan->owners, 1, __ATOMIC_ACQ_REL) > 0) return;
	free(loan->text);
	free(loan);
}

// The thread leaves only between calls, so the memory that a call points to outlives it.
static int serve(heaptap_loan *loan, int64_t deadline) {
	typedef uintptr_t any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
	for (;;) {
		int64_t check = after(CHECK_SECONDS * 1000);
		int state = wait_while(&loan->state, IDLE, check < deadline ? check : deadline);
		if (state == RELEASED) return (int)loan->result;
		if (state == IDLE) {
			if ((heaptap_now() >= deadline || go_has_died()) && move(&loan->state, IDLE, GONE)) return -1;
			continue;
		}
		const uintptr_t *a = loan->arguments;
		loan->result = ((any_function *)loan->function)(a[0], a[1], a[2], a[3], a[4], a[5]);
		move(&loan->state, CALLING, IDLE);
	}
}

int heaptap_lend(enum heaptap_event event, void *jni, const char *text, int timeout_ms) {
	int saved_errno = errno;
	heaptap_loan *loan = go_has_died() ? NULL : new_loan(IDLE);
	if (loan == NULL) return -1;
	loan->event = event;
	loan->jni = jni;
	loan->text = text != NULL ? strdup(text) : NULL;

	pthread_mutex_lock(&queue_lock);
	*queue_end = loan;
	queue_end = &loan->next;
	pthread_cond_signal(&queue_filled);
	pthread_mutex_unlock(&queue_lock);

	int status = serve(loan, after(timeout_ms));
	disown(loan);
	errno = saved_errno;
	return status;
}

heaptap_loan *heaptap_next_loan(void) {
	pthread_mutex_lock(&queue_lock);
	while (queue == NULL) {
		struct timespec check = {.tv_sec = time(NULL) + 1 + CHECK_SECONDS};
		if (pthread_cond_timedwait(&queue_filled, &queue_lock, &check) != ETIMEDOUT) continue;
		pthread_mutex_unlock(&queue_lock); // stderr may block
		go_has_died();
		pthread_mutex_lock(&queue_lock);
	}
	heaptap_loan *loan = queue;
	queue = loan->next;
	if (queue == NULL) queue_end = &queue;
	pthread_mutex_unlock(&queue_lock);
	return loan;
}

// The thread is attached only for the loan: one that stayed in native code would delay
// System.exit by 300 ms.
void *heaptap_attach_and_lend(void *argument) {
	enum { DETACH_CURRENT_THREAD = 5, ATTACH_CURRENT_THREAD_AS_DAEMON = 7, JNI_VERSION_1_8 = 0x10008 };
	struct {
		int version;
		const char *name;
		void *group;
	} thread = {JNI_VERSION_1_8, "heaptap", NULL};
	heaptap_loan *loan = argument;
	if (HEAPTAP_FUNCTION(heaptap_vm, ATTACH_CURRENT_THREAD_AS_DAEMON, void **, void *)(heaptap_vm, &loan->jni, &thread) == 0) {
		move(&loan->state, ATTACHING, IDLE);
		serve(loan, NEVER);
		HEAPTAP_FUNCTION(heaptap_vm, DETACH_CURRENT_THREAD, void *)(heaptap_vm, NULL);
	} else {
		move(&loan->state, ATTACHING, GONE);
	}
	disown(loan);
	return NULL;
}

heaptap_loan *heaptap_borrow(void) {
	heaptap_loan *loan = new_loan(ATTACHING);
	pthread_t thread;
	if (loan == NULL || pthread_create(&thread, NULL, heaptap_attach_and_lend, loan) != 0) {
		free(loan);
		return NULL;
	}
	pthread_detach(thread);
	if (wait_while(&loan->state, ATTACHING, NEVER) == IDLE) return loan;
	disown(loan);
	return NULL;
}

heaptap_result heaptap_call(heaptap_loan *loan, uintptr_t function, const uintptr_t *arguments) {
	loan->function = function;
	memcpy(loan->arguments, arguments, sizeof loan->arguments);
	if (!move(&loan->state, IDLE, CALLING)) return (heaptap_result){0, false};
	wait_while(&loan->state, CALLING, NEVER);
	return (heaptap_result){loan->result, true};
}

void heaptap_release(heaptap_loan *loan, int status) {
	loan->result = (uintptr_t)status;
	move(&loan->state, IDLE, RELEASED);
	disown(loan);
}

void heaptap_announce_go(void) { move(&go_is_ready, 0, 1); }

bool heaptap_await_go(int timeout_ms) { return wait_while(&go_is_ready, 0, after(timeout_ms)) != 0; }

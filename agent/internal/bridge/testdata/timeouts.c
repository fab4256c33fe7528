// Runs the case that its argument names. A second thread lends itself, and main does Go's part.
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "borrowed.h"

enum { SHORT_MS = 50, LONG_MS = 3600 * 1000, STATUS = 7 };

static pthread_t lender;
static const uintptr_t arguments[6] = {1, 2, 3, 4, 5, 6};

static void *lend(void *timeout_ms) {
	errno = EDOM;
	intptr_t status = heaptap_lend(HEAPTAP_EXHAUSTED, NULL, "text", (intptr_t)timeout_ms);
	assert(errno == EDOM);
	return (void *)status;
}

static heaptap_borrowed *borrow_for(intptr_t timeout_ms) {
	assert(pthread_create(&lender, NULL, lend, (void *)timeout_ms) == 0);
	heaptap_borrowed *thread;
	while ((thread = heaptap_take_event()) == NULL) usleep(100);
	return thread;
}

static int lenders_status(void) {
	void *status;
	assert(pthread_join(lender, &status) == 0);
	return (intptr_t)status;
}

static uintptr_t add(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) {
	assert(pthread_equal(pthread_self(), lender));
	return a + b + c + d + e + f;
}

static uintptr_t outlast_the_timeout(void) {
	usleep(3 * SHORT_MS * 1000);
	return 21;
}

static bool call(heaptap_borrowed *thread, void *function) {
	if (!heaptap_start_call(thread, (uintptr_t)function, arguments)) return false;
	while (!heaptap_is_done(thread)) usleep(100);
	assert(thread->result == 21);
	return true;
}

static void released(void) {
	heaptap_borrowed *thread = borrow_for(LONG_MS);
	assert(call(thread, add));
	heaptap_release(thread, STATUS);
	assert(lenders_status() == STATUS);
}

// The event outlives the thread that has left.
static void unanswered(void) {
	int64_t start = heaptap_now();
	heaptap_borrowed *thread = borrow_for(SHORT_MS);
	assert(lenders_status() == HEAPTAP_TIMED_OUT && heaptap_now() - start >= SHORT_MS * 1000000);
	assert(strcmp(thread->text, "text") == 0 && !call(thread, add));
	heaptap_release(thread, STATUS);
}

// A call that has begun ends as usual, and the thread leaves after it.
static void during_a_call(void) {
	for (bool made = false; !made;) { // on a busy machine the thread may leave before the call
		heaptap_borrowed *thread = borrow_for(SHORT_MS);
		made = call(thread, outlast_the_timeout);
		assert(lenders_status() == HEAPTAP_TIMED_OUT && !call(thread, add));
		heaptap_release(thread, STATUS);
	}
}

// Calls that never end do not keep the thread beyond its timeout.
static void between_calls(void) {
	heaptap_borrowed *thread = borrow_for(SHORT_MS);
	while (call(thread, add)) {}
	assert(lenders_status() == HEAPTAP_TIMED_OUT);
	heaptap_release(thread, STATUS);
}

static void go_has_died(void) {
	int crash_output[2];
	assert(pipe(crash_output) == 0);
	heaptap_watch_crash_output(crash_output[0], 0);
	borrow_for(LONG_MS);
	assert(write(crash_output[1], "fatal", 5) == 5);
	assert(lenders_status() == HEAPTAP_FAILED);
	assert(heaptap_lend(HEAPTAP_EXHAUSTED, NULL, NULL, LONG_MS) == HEAPTAP_FAILED);
}

int main(int count, char **words) {
	alarm(60);
#define CASE(name) if (strcmp(words[1], #name) == 0) return name(), 0
	CASE(released);
	CASE(unanswered);
	CASE(during_a_call);
	CASE(between_calls);
	CASE(go_has_died);
	return 2;
}

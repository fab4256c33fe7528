// Overfills the agent's queue, checks who is let in, and writes the full batch to stdout.
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "queue.h"

void heaptap_wake_go(void) {}

static heaptap_queue queue = HEAPTAP_QUEUE;

static bool push(enum heaptap_kind kind, uint64_t id, int patience_ms) {
	return heaptap_push(&queue, &(heaptap_record){{kind, id}, "[B", "main"}, patience_ms);
}

// Returns how many records fitted. The next one is lost.
static uint64_t overfill(void) {
	uint64_t count = 0;
	while (push(HEAPTAP_BEGIN, count, 0)) count++;
	return count;
}

static void *take_later(void *unused) {
	usleep(20000);
	heaptap_take(&queue);
	return NULL;
}

int main(void) {
	alarm(60);
	heaptap_set_open(&queue, true);
	uint64_t room = overfill();
	assert(queue.lost == 1);
	// After a loss nobody waits, and an end is never refused.
	assert(!push(HEAPTAP_BEGIN, room, INT_MAX) && queue.lost == 2);
	assert(push(HEAPTAP_END, room, 0));
	heaptap_buffer batch = heaptap_take(&queue);
	fwrite(batch.data, 1, batch.size, stdout);
	assert(overfill() == room);

	// Before any loss, a patient thread waits for room.
	heaptap_set_open(&queue, true);
	pthread_t taker;
	assert(pthread_create(&taker, NULL, take_later, NULL) == 0);
	assert(push(HEAPTAP_BEGIN, 0, INT_MAX) && queue.lost == 0);
	pthread_join(taker, NULL);

	heaptap_set_open(&queue, false);
	heaptap_free_buffers(&queue);
	assert(!push(HEAPTAP_END, 0, 0) && queue.lost == 0);
	return 0;
}

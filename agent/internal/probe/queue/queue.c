#include "queue.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH_SIZE = 64 << 10, LARGEST_SPARE = 4 * BATCH_SIZE, FULL_SIZE = 4 << 20 };

static bool reserve(heaptap_buffer *buffer, size_t more) {
	if (buffer->size + more <= buffer->capacity) return true;
	size_t capacity = 2 * (buffer->size + more);
	char *data = realloc(buffer->data, capacity);
	if (data == NULL) return false;
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

static void append(heaptap_buffer *buffer, const void *data, size_t size) {
	if (size > 0) memcpy(buffer->data + buffer->size, data, size);
	buffer->size += size;
}

static uint32_t length(const char *text) { return text != NULL ? strlen(text) : 0; }

bool heaptap_push(heaptap_queue *queue, const heaptap_record *record, int patience_ms) {
	const void *parts[] = {record->class, record->name, record->file, record->table};
	uint32_t sizes[] = {length(record->class), length(record->name), length(record->file), record->table_size};
	size_t size = sizeof record->numbers + sizeof sizes + sizes[0] + sizes[1] + sizes[2] + sizes[3];
	heaptap_buffer *buffer = &queue->filling;
	// A lost end would look like a leak, and there are no more ends than queued beginnings.
	bool bounded = record->numbers.kind != HEAPTAP_END;

	pthread_mutex_lock(&queue->lock);
	// After one loss nobody waits, so a stuck agent holds up the application only once.
	while (bounded && buffer->size >= FULL_SIZE && queue->open && queue->lost == 0 && patience_ms-- > 0) {
		pthread_mutex_unlock(&queue->lock);
		nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
		pthread_mutex_lock(&queue->lock);
	}
	bool queued = queue->open && !(bounded && buffer->size >= FULL_SIZE) && reserve(buffer, size);
	if (queued) {
		append(buffer, &record->numbers, sizeof record->numbers);
		append(buffer, sizes, sizeof sizes);
		for (int i = 0; i < 4; i++) append(buffer, parts[i], sizes[i]);
		if (buffer->size >= BATCH_SIZE && buffer->size - size < BATCH_SIZE) heaptap_wake_go();
	} else if (queue->open) {
		queue->lost++;
	}
	pthread_mutex_unlock(&queue->lock);
	return queued;
}

void heaptap_set_open(heaptap_queue *queue, bool open) {
	pthread_mutex_lock(&queue->lock);
	queue->open = open;
	if (open) queue->lost = 0;
	pthread_mutex_unlock(&queue->lock);
}

bool heaptap_has_batch(heaptap_queue *queue) {
	pthread_mutex_lock(&queue->lock);
	bool filled = queue->filling.size >= BATCH_SIZE;
	pthread_mutex_unlock(&queue->lock);
	return filled;
}

heaptap_buffer heaptap_take(heaptap_queue *queue) {
	// Two buffers take turns, so that no JVM thread has to grow one. What a burst has grown is freed.
	heaptap_buffer spare = {queue->taken.data, 0, queue->taken.capacity};
	if (spare.capacity > LARGEST_SPARE) {
		free(spare.data);
		spare = (heaptap_buffer){0};
	}
	pthread_mutex_lock(&queue->lock);
	queue->taken = queue->filling;
	queue->filling = spare;
	pthread_mutex_unlock(&queue->lock);
	return queue->taken;
}

void heaptap_free_buffers(heaptap_queue *queue) {
	pthread_mutex_lock(&queue->lock);
	free(queue->filling.data);
	free(queue->taken.data);
	queue->filling = queue->taken = (heaptap_buffer){0};
	pthread_mutex_unlock(&queue->lock);
}

char *heaptap_class_name(void *jvmti, void *class) {
	enum { GET_CLASS_SIGNATURE = 48 };
	char *name = NULL;
	HEAPTAP_JVMTI(jvmti, GET_CLASS_SIGNATURE, class, &name, NULL);
	return name;
}

char *heaptap_thread_name(void *jvmti, void *thread) {
	enum { GET_THREAD_INFO = 9 };
	struct {
		char *name;
		int priority;
		bool daemon;
		void *group, *loader;
	} info;
	if (HEAPTAP_JVMTI(jvmti, GET_THREAD_INFO, thread, &info) != 0) return NULL;
	// The two local references go when the callback or the native method returns.
	return info.name;
}

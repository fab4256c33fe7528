// What a JVM thread captures in a callback goes into a queue, from which a goroutine takes it.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../../bridge/borrowed.h"

// Entry INDEX of a JNIEnv or a jvmtiEnv, numbered as in its specification, called with ENV first.
#define HEAPTAP_JNI(type, env, index, ...) ((type (*)(void *, ...))(*(void ***)(env))[index])(env, ##__VA_ARGS__)
#define HEAPTAP_JVMTI(env, index, ...) HEAPTAP_JNI(int, env, (index) - 1, __VA_ARGS__)

enum { JNI_DELETE_LOCAL_REF = 23, JVMTI_DEALLOCATE = 47 };

// The kinds and the layout are those of record.go.
enum heaptap_kind { HEAPTAP_METHOD, HEAPTAP_BEGIN, HEAPTAP_END, HEAPTAP_WAIT };

typedef struct {
	uint64_t kind, id, amount, interval;
	int64_t time;
} heaptap_numbers;

typedef struct {
	heaptap_numbers numbers;
	const char *class, *name, *file; // each may be NULL
	const void *table;
	size_t table_size;
} heaptap_record;

typedef struct {
	char *data;
	size_t size, capacity;
} heaptap_buffer;

typedef struct {
	// No thread calls the JVM while it holds the lock, so none is ever suspended with it.
	pthread_mutex_t lock;
	bool open;
	heaptap_buffer filling, taken;
	uint64_t lost; // records that found no room
} heaptap_queue;

#define HEAPTAP_QUEUE {.lock = PTHREAD_MUTEX_INITIALIZER}

// Reports whether the record was queued. A full queue is given patience_ms to empty.
bool heaptap_push(heaptap_queue *queue, const heaptap_record *record, int patience_ms);

// Each returns a string for JVMTI's Deallocate, or NULL. A NULL thread is the current one.
char *heaptap_class_name(void *jvmti, void *class);
char *heaptap_thread_name(void *jvmti, void *thread);

// For Go. heaptap_push wakes it when the queue comes to have a batch.
// What heaptap_take returns is valid until the next call.
void heaptap_set_open(heaptap_queue *queue, bool open);
bool heaptap_has_batch(heaptap_queue *queue);
heaptap_buffer heaptap_take(heaptap_queue *queue);
void heaptap_free_buffers(heaptap_queue *queue);

// The per-object callbacks of the JVMTI walk. They run on the JVM's own thread, so they are C.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
	uint64_t objects, bytes;
} heaptap_total;

// jvmtiHeapReferenceKind
enum { HEAPTAP_FIELD = 2, HEAPTAP_ARRAY_ELEMENT = 3, HEAPTAP_STATIC_FIELD = 8 };

// The references from one field of one class to one class. Classes are given by their tags.
typedef struct {
	uint32_t from, to; // from is 0 in an empty slot
	uint32_t kind, field;
	heaptap_total total;
} heaptap_edge;

typedef struct {
	int64_t last_tag;
	heaptap_total *classes; // by tag

	heaptap_edge *edges; // a hash table
	size_t capacity, used;
	bool out_of_memory;
} heaptap_walk;

int heaptap_count_object(int64_t class_tag, int64_t size, int64_t *tag, int length, heaptap_walk *walk);
int heaptap_count_reference(int kind, const int *field, int64_t class_tag, int64_t referrer_class_tag, int64_t size,
                            int64_t *tag, int64_t *referrer_tag, int length, heaptap_walk *walk);

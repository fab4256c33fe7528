#include "walk.h"

#include <stdlib.h>

enum { VISIT_OBJECTS = 0x100, VISIT_ABORT = 0x8000 };

// A class that was loaded after the tagging has no tag.
static bool is_tagged(const heaptap_walk *walk, int64_t tag) { return tag > 0 && tag <= walk->last_tag; }

int heaptap_count_object(int64_t class_tag, int64_t size, int64_t *tag, int length, heaptap_walk *walk) {
	if (is_tagged(walk, class_tag)) {
		walk->classes[class_tag].objects++;
		walk->classes[class_tag].bytes += size;
	}
	return 0;
}

static heaptap_edge *slot_for(const heaptap_walk *walk, const heaptap_edge *key) {
	uint64_t packed = (uint64_t)key->from << 40 ^ (uint64_t)key->to << 16 ^ key->field;
	for (size_t i = packed * UINT64_C(0x9e3779b97f4a7c15) >> (64 - __builtin_ctzl(walk->capacity));; i++) {
		heaptap_edge *slot = &walk->edges[i & (walk->capacity - 1)];
		if (slot->from == 0 || (slot->from == key->from && slot->to == key->to && slot->kind == key->kind && slot->field == key->field))
			return slot;
	}
}

static bool grow(heaptap_walk *walk) {
	heaptap_edge *old = walk->edges;
	size_t old_capacity = walk->capacity, capacity = old_capacity > 0 ? 2 * old_capacity : 4096;
	heaptap_edge *edges = calloc(capacity, sizeof *edges);
	if (edges == NULL) return false;
	walk->edges = edges;
	walk->capacity = capacity;
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].from != 0) *slot_for(walk, &old[i]) = old[i];
	free(old);
	return true;
}

int heaptap_count_reference(int kind, const int *field, int64_t class_tag, int64_t referrer_class_tag, int64_t size,
                            int64_t *tag, int64_t *referrer_tag, int length, heaptap_walk *walk) {
	if (kind != HEAPTAP_FIELD && kind != HEAPTAP_ARRAY_ELEMENT && kind != HEAPTAP_STATIC_FIELD) return VISIT_OBJECTS;
	// A static field's referrer is the class itself.
	int64_t from = kind == HEAPTAP_STATIC_FIELD ? *referrer_tag : referrer_class_tag;
	if (!is_tagged(walk, from) || !is_tagged(walk, class_tag)) return VISIT_OBJECTS;

	if (2 * walk->used >= walk->capacity && !grow(walk)) {
		walk->out_of_memory = true;
		return VISIT_ABORT;
	}
	heaptap_edge key = {from, class_tag, kind, kind == HEAPTAP_ARRAY_ELEMENT ? 0 : *field, {0, 0}};
	heaptap_edge *edge = slot_for(walk, &key);
	if (edge->from == 0) {
		*edge = key;
		walk->used++;
	}
	edge->total.objects++;
	edge->total.bytes += size;
	return VISIT_OBJECTS;
}

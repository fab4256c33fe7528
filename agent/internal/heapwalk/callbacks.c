// JVMTI's heap callbacks. They only pick the arguments for those in counts.go, which take at most six.
#include <stdint.h>

enum { FIELD = 2, ARRAY_ELEMENT = 3, STATIC_FIELD = 8, VISIT_OBJECTS = 0x100 };

// The start of a counts.
typedef struct counts {
	int (*count_object)(struct counts *, int64_t class_tag, int64_t size);
	int (*count_reference)(struct counts *, int64_t from, int64_t to, int64_t kind, int64_t field, int64_t size);
} counts;

int heaptap_on_heap_object(int64_t class_tag, int64_t size, int64_t *tag, int length, counts *walk) {
	return walk->count_object(walk, class_tag, size);
}

int heaptap_on_heap_reference(int kind, const int *field, int64_t class_tag, int64_t referrer_class_tag, int64_t size,
                              int64_t *tag, int64_t *referrer_tag, int length, counts *walk) {
	switch (kind) {
	case FIELD: return walk->count_reference(walk, referrer_class_tag, class_tag, kind, *field, size);
	case ARRAY_ELEMENT: return walk->count_reference(walk, referrer_class_tag, class_tag, kind, 0, size);
	// A static field's referrer is the class itself.
	case STATIC_FIELD: return walk->count_reference(walk, *referrer_tag, class_tag, kind, *field, size);
	default: return VISIT_OBJECTS;
	}
}

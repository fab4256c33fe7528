#include "stacks.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

enum { MAX_FRAMES = 64 };

// What a sample is taken to cost. Timing it would count the safepoints that it waits for.
enum { SAMPLE_NS = 2500, FRAME_NS = 150 };

// jvmtiFrameInfo, and also the size of a jvmtiLineNumberEntry.
typedef struct {
	void *method;
	int64_t location;
} frame;

int (*heaptap_spend)(heaptap_rate *rate, int64_t now, int64_t cost_ns);

// A method is named while it is on the stack. Later its class may be unloading, and JVMTI can
// crash on such a jmethodID.
static bool describe(heaptap_queue *queue, void *jvmti, void *jni, void *method, int patience_ms) {
	enum { GET_SOURCE_FILE_NAME = 50, GET_METHOD_NAME = 64, GET_METHOD_DECLARING_CLASS = 65, GET_LINE_NUMBER_TABLE = 70 };
	void *class, *lines = NULL;
	char *name = NULL, *file = NULL;
	int count = 0;
	if (HEAPTAP_JVMTI(jvmti, GET_METHOD_DECLARING_CLASS, method, &class) != 0) return false;
	char *class_name = heaptap_class_name(jvmti, class);
	HEAPTAP_JVMTI(jvmti, GET_METHOD_NAME, method, &name, NULL, NULL);
	HEAPTAP_JVMTI(jvmti, GET_SOURCE_FILE_NAME, class, &file);
	if (HEAPTAP_JVMTI(jvmti, GET_LINE_NUMBER_TABLE, method, &count, &lines) != 0) count = 0;
	HEAPTAP_JNI(void, jni, JNI_DELETE_LOCAL_REF, class);

	heaptap_record record = {{HEAPTAP_METHOD, (uintptr_t)method}, class_name, name, file, lines, count * sizeof(frame)};
	bool queued = heaptap_push(queue, &record, patience_ms);
	void *allocated[] = {class_name, name, file, lines};
	for (int i = 0; i < 4; i++) HEAPTAP_JVMTI(jvmti, JVMTI_DEALLOCATE, allocated[i]);
	return queued;
}

// Returns the method's slot in known, an empty one, or else one to take over.
static void **slot_of(heaptap_sampler *sampler, void *method) {
	enum { PROBES = 8 };
	size_t home = (uintptr_t)method * UINT64_C(0x9E3779B97F4A7C15) >> 32;
	for (size_t i = 0; i < PROBES; i++) {
		void **slot = &sampler->known[(home + i) % HEAPTAP_KNOWN_METHODS], *found = LOAD(*slot);
		if (found == method || found == NULL) return slot;
	}
	return &sampler->known[home % HEAPTAP_KNOWN_METHODS];
}

bool heaptap_sample(heaptap_sampler *sampler, void *jvmti, void *jni, heaptap_record record, int patience_ms, int *cost_ns) {
	enum { GET_STACK_TRACE = 104 };
	frame frames[MAX_FRAMES];
	int count = 0;
	if (HEAPTAP_JVMTI(jvmti, GET_STACK_TRACE, NULL, 0, MAX_FRAMES, frames, &count) != 0) count = 0;
	for (int i = 0; i < count; i++) {
		void *method = frames[i].method, **slot = slot_of(sampler, method);
		if (LOAD(*slot) != method && describe(&sampler->queue, jvmti, jni, method, patience_ms)) STORE(*slot, method);
	}
	record.name = heaptap_thread_name(jvmti, NULL);
	record.table = frames;
	record.table_size = count * sizeof(frame);
	bool queued = heaptap_push(&sampler->queue, &record, patience_ms);
	HEAPTAP_JVMTI(jvmti, JVMTI_DEALLOCATE, record.name);
	*cost_ns = SAMPLE_NS + FRAME_NS * count;
	return queued;
}

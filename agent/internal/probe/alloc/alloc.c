// The SampledObjectAlloc callback, and the care of the weak references that it makes.
#include "samplerfix.h"
#include "../stacks/stacks.h"

enum { EXCEPTION_CLEAR = 17, IS_SAME_OBJECT = 24, NEW_WEAK_GLOBAL_REF = 226, DELETE_WEAK_GLOBAL_REF = 227 };
enum { SET_HEAP_SAMPLING_INTERVAL = 156 };

// What an event outside the window is taken to cost.
enum { EVENT_NS = 250 };

// How long exact mode waits for room in the queue.
enum { EXACT_PATIENCE_MS = 5000 };

heaptap_sampler heaptap_heap = {HEAPTAP_QUEUE};
uint64_t heaptap_min_size, heaptap_max_size;

// HotSpot draws the distance to a thread's next sample just before it reports this one.
static __thread uint64_t drawn_with __attribute__((tls_model("initial-exec")));

heaptap_sampler_fix heaptap_fix;

// Has HotSpot draw the distance to this thread's next sample again. Returns the thread, or NULL.
char *heaptap_pick_next_sample(void) {
	const uint64_t longest_distance = UINT64_C(1) << 36;
	const heaptap_sampler_fix *plan = &heaptap_fix;
	char *thread = plan->on ? ((char *(*)(void))plan->current_thread)() : NULL;
	if (thread == NULL || *(uint64_t *)(thread + plan->countdown) > longest_distance) return NULL;
	((void (*)(void *, uintptr_t))plan->pick_next_sample)(thread + plan->countdown, 0);
	drawn_with = __atomic_load_n(&heaptap_heap.rate.interval, __ATOMIC_RELAXED);
	return thread;
}

void heaptap_on_sampled_alloc(void *jvmti, void *jni, void *thread, void *object, void *class, int64_t size) {
	heaptap_sampler *sampler = &heaptap_heap;
	bool exact = sampler->rate.least == sampler->rate.most;
	uint64_t current = __atomic_load_n(&sampler->rate.interval, __ATOMIC_RELAXED);
	uint64_t interval = exact || drawn_with == 0 ? current : drawn_with;
	drawn_with = current;
	bool wanted = (uint64_t)size >= __atomic_load_n(&heaptap_min_size, __ATOMIC_RELAXED) &&
	              (uint64_t)size <= __atomic_load_n(&heaptap_max_size, __ATOMIC_RELAXED);
	if (exact && !wanted) return;
	// JDK 11 shortens the distance that follows a large sample.
	heaptap_pick_next_sample();

	int64_t now = heaptap_now();
	int cost = EVENT_NS;
	if (wanted) {
		void *weak = HEAPTAP_JNI(void *, jni, NEW_WEAK_GLOBAL_REF, object);
		if (weak == NULL) HEAPTAP_JNI(void, jni, EXCEPTION_CLEAR);
		char *name = heaptap_class_name(jvmti, class);
		heaptap_record record = {{HEAPTAP_BEGIN, (uintptr_t)weak, size, interval, now}, name};
		if (!heaptap_sample(sampler, jvmti, jni, record, exact ? EXACT_PATIENCE_MS : 0, &cost) && weak != NULL) {
			HEAPTAP_JNI(void, jni, DELETE_WEAK_GLOBAL_REF, weak);
		}
		HEAPTAP_JVMTI(jvmti, JVMTI_DEALLOCATE, name);
	}
	if (!exact && heaptap_spend(&sampler->rate, now, cost)) HEAPTAP_JVMTI(jvmti, SET_HEAP_SAMPLING_INTERVAL, (int)sampler->rate.interval);
}

void heaptap_find_dead(void *jni, void **weak, size_t count, bool *dead) {
	for (size_t i = 0; i < count; i++) dead[i] = HEAPTAP_JNI(uint8_t, jni, IS_SAME_OBJECT, weak[i], NULL);
}

void heaptap_delete_weak(void *jni, void **weak, size_t count) {
	for (size_t i = 0; i < count; i++) HEAPTAP_JNI(void, jni, DELETE_WEAK_GLOBAL_REF, weak[i]);
}

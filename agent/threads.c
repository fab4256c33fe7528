// The callbacks that follow threads and their waits for monitors. Each of the two has its own
// environment, and so its own word of thread-local storage.
#include "queue.h"

enum { GET_THREAD_LOCAL_STORAGE = 102, SET_THREAD_LOCAL_STORAGE = 103 };

heaptap_queue heaptap_threads = HEAPTAP_QUEUE, heaptap_monitors = HEAPTAP_QUEUE;

static uintptr_t stored(void *jvmti, void *thread) {
	uintptr_t word = 0;
	HEAPTAP_JVMTI(jvmti, GET_THREAD_LOCAL_STORAGE, thread, &word);
	return word;
}

// Go also calls this for the threads that ran before it listened.
void heaptap_on_thread_start(void *jvmti, void *jni, void *thread) {
	static uintptr_t last_id;
	if (stored(jvmti, thread) != 0) return;
	uintptr_t id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
	char *name = heaptap_thread_name(jvmti, jni, thread);
	bool queued = heaptap_push(&heaptap_threads, &(heaptap_record){{HEAPTAP_BEGIN, id}, .name = name}, 0);
	HEAPTAP_JVMTI(jvmti, JVMTI_DEALLOCATE, name);
	if (queued && HEAPTAP_JVMTI(jvmti, SET_THREAD_LOCAL_STORAGE, thread, id) != 0) {
		heaptap_push(&heaptap_threads, &(heaptap_record){{HEAPTAP_END, id}}, 0);
	}
}

void heaptap_on_thread_end(void *jvmti, void *jni, void *thread) {
	uintptr_t id = stored(jvmti, NULL);
	if (id != 0) heaptap_push(&heaptap_threads, &(heaptap_record){{HEAPTAP_END, id}}, 0);
}

void heaptap_on_monitor_enter(void *jvmti, void *jni, void *thread, void *object) {
	HEAPTAP_JVMTI(jvmti, SET_THREAD_LOCAL_STORAGE, NULL, heaptap_now());
}

void heaptap_on_monitor_entered(void *jvmti, void *jni, void *thread, void *object) {
	enum { GET_OBJECT_CLASS = 31 };
	int64_t since = stored(jvmti, NULL), now = heaptap_now();
	if (since == 0) return;
	HEAPTAP_JVMTI(jvmti, SET_THREAD_LOCAL_STORAGE, NULL, NULL);
	char *class = heaptap_class_name(jvmti, HEAPTAP_JNI(void *, jni, GET_OBJECT_CLASS, object));
	heaptap_push(&heaptap_monitors, &(heaptap_record){{HEAPTAP_WAIT, .amount = now - since}, .class = class}, 0);
	HEAPTAP_JVMTI(jvmti, JVMTI_DEALLOCATE, class);
}

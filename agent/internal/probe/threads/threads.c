// The callbacks that name threads and time their waits for monitors.
#include <sys/syscall.h>
#include <unistd.h>

#include "../queue/queue.h"

enum { GET_THREAD_LOCAL_STORAGE = 102, SET_THREAD_LOCAL_STORAGE = 103 };

heaptap_queue heaptap_threads = HEAPTAP_QUEUE, heaptap_monitors = HEAPTAP_QUEUE;

// ThreadEnd is not listened to: it makes HotSpot keep a JVMTI state for each virtual thread.
void heaptap_on_thread_start(void *jvmti, void *jni, void *thread) {
	char *name = heaptap_thread_name(jvmti, thread);
	heaptap_push(&heaptap_threads, &(heaptap_record){{HEAPTAP_BEGIN, syscall(SYS_gettid)}, .name = name}, 0);
	HEAPTAP_JVMTI(jvmti, JVMTI_DEALLOCATE, name);
}

// The start is kept in JVMTI's storage, because a virtual thread may go on with another carrier.
void heaptap_on_monitor_enter(void *jvmti, void *jni, void *thread, void *object) {
	HEAPTAP_JVMTI(jvmti, SET_THREAD_LOCAL_STORAGE, NULL, heaptap_now());
}

void heaptap_on_monitor_entered(void *jvmti, void *jni, void *thread, void *object) {
	enum { GET_OBJECT_CLASS = 31 };
	int64_t since = 0, now = heaptap_now();
	HEAPTAP_JVMTI(jvmti, GET_THREAD_LOCAL_STORAGE, NULL, &since);
	if (since == 0) return;
	HEAPTAP_JVMTI(jvmti, SET_THREAD_LOCAL_STORAGE, NULL, NULL);
	char *class = heaptap_class_name(jvmti, HEAPTAP_JNI(void *, jni, GET_OBJECT_CLASS, object));
	heaptap_push(&heaptap_monitors, &(heaptap_record){{HEAPTAP_WAIT, .amount = now - since}, .class = class}, 0);
	HEAPTAP_JVMTI(jvmti, JVMTI_DEALLOCATE, class);
}

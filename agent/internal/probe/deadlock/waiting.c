// One call from Go reads the fields of every thread.
#include "waiting.h"

#include "../queue/queue.h"

enum { IS_INSTANCE_OF = 32, GET_OBJECT_FIELD = 95, GET_INT_FIELD = 100, GET_LONG_FIELD = 101 };

// Bits of a thread's status, which are JVMTI's.
enum { WAITING_INDEFINITELY = 0x10, PARKED = 0x200, BLOCKED_ON_MONITOR = 0x400 };

static void *object_field(void *jni, void *object, uintptr_t field) { return HEAPTAP_JNI(void *, jni, GET_OBJECT_FIELD, object, field); }

static void release(void *jni, void *object) { HEAPTAP_JNI(void, jni, JNI_DELETE_LOCAL_REF, object); }

// JVMTI's GetThreadState would hold up virtual threads that are about to mount.
static int status_of(void *jni, const heaptap_thread_fields *fields, void *thread) {
	if (fields->holder == 0) return HEAPTAP_JNI(int, jni, GET_INT_FIELD, thread, fields->status);
	void *holder = object_field(jni, thread, fields->holder);
	if (holder == NULL) return 0;
	int status = HEAPTAP_JNI(int, jni, GET_INT_FIELD, holder, fields->status);
	release(jni, holder);
	return status;
}

// An idle thread is parked too, but on a condition or a latch, which nobody owns.
static bool is_parked_on_owned_lock(void *jni, const heaptap_thread_fields *fields, void *thread) {
	void *blocker = object_field(jni, thread, fields->park_blocker), *owner = NULL;
	if (blocker == NULL) return false;
	if (HEAPTAP_JNI(uint8_t, jni, IS_INSTANCE_OF, blocker, fields->synchronizer)) owner = object_field(jni, blocker, fields->owner);
	release(jni, blocker);
	if (owner == NULL) return false;
	release(jni, owner);
	return true;
}

size_t heaptap_find_waiting(void *jni, const heaptap_thread_fields *fields, void **threads, size_t count, int64_t *ids) {
	size_t found = 0;
	for (size_t i = 0; i < count; i++) {
		int status = status_of(jni, fields, threads[i]);
		bool parked = (status & PARKED) && (status & WAITING_INDEFINITELY);
		if ((status & BLOCKED_ON_MONITOR) || (parked && is_parked_on_owned_lock(jni, fields, threads[i]))) {
			ids[found++] = HEAPTAP_JNI(int64_t, jni, GET_LONG_FIELD, threads[i], fields->id);
		}
	}
	return found;
}

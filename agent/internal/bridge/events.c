// The JVMTI callbacks of the agent's life cycle. Each timeout bounds how long a stuck agent can
// hold up the application.
#include <stddef.h>

#include "borrowed.h"

void heaptap_on_vm_init(void *jvmti, void *jni, void *thread) { heaptap_lend(HEAPTAP_INIT, jni, NULL, 30 * 1000); }

void heaptap_on_vm_death(void *jvmti, void *jni) { heaptap_lend(HEAPTAP_DEATH, jni, NULL, 3 * 1000); }

// The JVM's signal thread does not wait: it may have a SIGTERM to deliver next.
void heaptap_on_dump_request(void *jvmti) { heaptap_lend(HEAPTAP_DUMP_REQUEST, NULL, NULL, 0); }

int heaptap_exhausted_timeout_ms = 10 * 1000;

void heaptap_on_exhausted(void *jvmti, void *jni, int flags, const void *reserved, const char *description) {
	heaptap_lend(HEAPTAP_EXHAUSTED, jni, description, __atomic_load_n(&heaptap_exhausted_timeout_ms, __ATOMIC_RELAXED));
}

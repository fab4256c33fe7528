// The two functions that the JVM looks up.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "boot.h"

typedef int entry_point(void *vm, char *options, void *reserved);
entry_point Agent_OnLoad, Agent_OnAttach;

enum {
	JNI_OK = 0,
	JNI_ERR = -1,
	LOAD_TIMEOUT_MS = 30 * 1000,
	// jcmd and jstack wait while the attach listener is in here. The agent's work goes on without it.
	ATTACH_TIMEOUT_MS = 800,
};

// Returns the entry point of the copy of this library that was loaded first, unless this is it.
// Two copies would be two Go runtimes, and would hook each other's hooks.
static entry_point *earlier_copy(const char *name, entry_point *own) {
	void *first = dlopen("libheaptap.so", RTLD_LAZY | RTLD_NOLOAD);
	if (first == NULL) return NULL;
	entry_point *entry = (entry_point *)dlsym(first, name);
	dlclose(first);
	return entry == own ? NULL : entry;
}

static int refuse(const char *why) {
	heaptap_log("heaptap: not started: ", why);
	return JNI_ERR;
}

static int enter(void *vm, enum heaptap_event event, const char *options, int timeout_ms) {
	heaptap_vm = vm;
	const char *failure = start_go();
	if (failure != NULL) return refuse(failure);
	int status = heaptap_lend(event, NULL, options, timeout_ms);
	if (status != HEAPTAP_TIMED_OUT) return status;
	if (event == HEAPTAP_LOAD) return refuse("Go did not answer; check that the main package's init calls agent.Start");
	return JNI_OK;
}

static char *deferred_options;

static void deferred_start(void *jvmti, void *jni, void *thread) {
	(void)jvmti, (void)jni, (void)thread;
	enter(heaptap_vm, HEAPTAP_ATTACH, deferred_options, LOAD_TIMEOUT_MS);
}

// Starts the agent at VMInit, as if it were attached then.
static void defer_start(void *vm, const char *options) {
	enum { GET_ENV = 6, SET_EVENT_NOTIFICATION_MODE = 1, SET_EVENT_CALLBACKS = 121 };
	enum { JVMTI_VERSION_1_2 = 0x30010200, ENABLE = 1, VM_INIT = 50 };
	if (deferred_options != NULL) {
		refuse("it is loaded twice, and the first stays active; remove the second -agentpath");
		return;
	}
	heaptap_vm = vm;
	deferred_options = strdup(options != NULL ? options : "");
	void *jvmti = NULL;
	void *callbacks[] = {deferred_start};
	if (HEAPTAP_FUNCTION(vm, GET_ENV, void **, int)(vm, &jvmti, JVMTI_VERSION_1_2) != 0 ||
	    HEAPTAP_FUNCTION(jvmti, SET_EVENT_CALLBACKS, void *, int)(jvmti, callbacks, sizeof callbacks) != 0 ||
	    HEAPTAP_FUNCTION(jvmti, SET_EVENT_NOTIFICATION_MODE, int, int, void *, ...)(jvmti, ENABLE, VM_INIT, NULL) != 0)
		refuse("this JVM does not offer JVMTI");
}

// Always succeeds: a failure would keep the application from starting.
int Agent_OnLoad(void *vm, char *options, void *reserved) {
	entry_point *earlier = earlier_copy("Agent_OnLoad", Agent_OnLoad);
	if (earlier != NULL) return earlier(vm, options, reserved);

	// Under a tight limit the JVM takes its share first, and the agent starts only if enough is left.
	if (has_room_for_jvm_too())
		enter(vm, HEAPTAP_LOAD, options, LOAD_TIMEOUT_MS);
	else
		defer_start(vm, options);
	return JNI_OK;
}

int Agent_OnAttach(void *vm, char *options, void *reserved) {
	entry_point *earlier = earlier_copy("Agent_OnAttach", Agent_OnAttach);
	if (earlier != NULL) return earlier(vm, options, reserved);
	return enter(vm, HEAPTAP_ATTACH, options, ATTACH_TIMEOUT_MS);
}

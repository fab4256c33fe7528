// The ClassFileLoadHook. Only a thread that loads a named class waits for Go.
#define _GNU_SOURCE
#include "hook.h"

#include <stdlib.h>
#include <string.h>

#include "../queue/queue.h"

enum { JVMTI_ALLOCATE = 46, EDIT_TIMEOUT_MS = 10 * 1000 };

// No thread calls the JVM while it holds the lock.
static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;
static char *named;

void heaptap_name_classes(char *names) {
	pthread_mutex_lock(&names_lock);
	free(named);
	named = names;
	pthread_mutex_unlock(&names_lock);
}

// Reports whether the text is a named class, or unless whole is set, contains one.
static bool has_name(const void *text, size_t size, bool whole) {
	bool found = false;
	pthread_mutex_lock(&names_lock);
	for (const char *name = named; name != NULL && *name != 0 && !found; name += strlen(name) + 1) {
		found = (!whole || strlen(name) == size) && memmem(text, size, name, strlen(name)) != NULL;
	}
	pthread_mutex_unlock(&names_lock);
	return found;
}

size_t heaptap_keep_named(void *jvmti, void **classes, size_t count) {
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		char *signature = heaptap_class_name(jvmti, classes[i]); // "La/B;"
		if (signature == NULL) continue;
		if (signature[0] == 'L' && has_name(signature + 1, strlen(signature) - 2, true)) classes[kept++] = classes[i];
		HEAPTAP_JVMTI(jvmti, JVMTI_DEALLOCATE, signature);
	}
	return kept;
}

typedef struct {
	void *jvmti, *redefined, *loader;
	const unsigned char *data;
	size_t size;
	int *new_size;
	unsigned char **new_data;
} class_file;

static __thread class_file *current __attribute__((tls_model("initial-exec")));

void heaptap_on_class_file(void *jvmti, void *jni, void *redefined, void *loader, const char *name, void *domain, int size,
                           const unsigned char *data, int *new_size, unsigned char **new_data) {
	// A loader need not say which class it defines.
	if (name != NULL ? !has_name(name, strlen(name), true) : !has_name(data, size, false)) return;
	class_file file = {jvmti, redefined, loader, data, size, new_size, new_data}, *outer = current;
	current = &file;
	heaptap_lend(HEAPTAP_CLASS_FILE, jni, name, EDIT_TIMEOUT_MS);
	current = outer;
}

void *heaptap_class_file_loader(void) { return current->loader; }

void *heaptap_redefined_class(void) { return current->redefined; }

size_t heaptap_copy_class_file(void *to, size_t room) {
	if (current->size <= room) memcpy(to, current->data, current->size);
	return current->size;
}

bool heaptap_replace_class_file(const void *data, size_t size) {
	unsigned char *copy;
	if (HEAPTAP_JVMTI(current->jvmti, JVMTI_ALLOCATE, (int64_t)size, &copy) != 0) return false;
	*current->new_data = memcpy(copy, data, size);
	*current->new_size = (int)size;
	return true;
}

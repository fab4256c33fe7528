#pragma once

#include <stdbool.h>
#include <stddef.h>

// Sets the classes to edit: their names, each ended by NUL, and then an empty one. It takes over the memory.
void heaptap_name_classes(char *names);

// Moves the named classes to the front, and returns how many they are.
size_t heaptap_keep_named(void *jvmti, void **classes, size_t count);

void heaptap_on_class_file(void *jvmti, void *jni, void *redefined, void *loader, const char *name, void *domain, int size,
                           const unsigned char *data, int *new_size, unsigned char **new_data);

// Go has the thread that waits in the hook call these, so it never touches a file whose thread has left.
void *heaptap_class_file_loader(void);
void *heaptap_redefined_class(void); // NULL when the class is first loaded
size_t heaptap_copy_class_file(void *to, size_t room); // returns its size, and copies it if it fits
bool heaptap_replace_class_file(const void *data, size_t size);

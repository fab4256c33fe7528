// The native methods of Target.java.
#include <jni.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

JNIEXPORT jint JNICALL Java_Target_mlockall(JNIEnv *jni, jclass target, jint flags) { return mlockall(flags); }

JNIEXPORT void JNICALL Java_Target_stayCritical(JNIEnv *jni, jclass target, jbyteArray array) {
	void *elements = (*jni)->GetPrimitiveArrayCritical(jni, array, NULL);
	fclose(fopen("entered", "w"));
	while (access("leave", F_OK) != 0) usleep(1000);
	(*jni)->ReleasePrimitiveArrayCritical(jni, array, elements, JNI_ABORT);
}

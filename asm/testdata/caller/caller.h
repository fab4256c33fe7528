// What a C caller can see of a call. The assembly relies on this layout.
#include <stdint.h>

// Both architectures' callee-saved registers fit; amd64 uses the first six.
enum { PRESERVED = 19 };

struct call {
	uintptr_t args[6];
	uintptr_t preserved[PRESERVED]; // loaded before the call, stored after it
	uintptr_t result;
	uintptr_t function;
};

struct arrival {
	uintptr_t args[6];
	uintptr_t stack;
};

extern struct arrival arrived;

// Makes the call.
void *perform(void *call);
// Records its arguments in arrived, and returns the sum of the first and the last.
void original(void);
// Overwrites every register that Go code may, and returns the stack pointer as it was at the call.
void scramble(void);

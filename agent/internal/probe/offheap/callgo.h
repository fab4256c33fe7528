// Calls a runtime-free Go function straight from C. Through a trampoline (hook.NewCallback),
// allocating and freeing a small block would take a fifth longer. This follows
// Go's register convention (cmd/compile/abi-internal.md).
#pragma once

#include <stdint.h>

// The function takes up to five integers and returns one, and uses no floating point. It must
// have passed runtimefree.CheckFunctions.
// Go preserves no register but the frame pointer, and may store its arguments above the return address.
static inline uintptr_t heaptap_call_go(uintptr_t function, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e) {
#if defined(__x86_64__)
	// The first 128 bytes below the stack pointer are the caller's red zone. X15 is Go's zero.
	__asm__ volatile("sub $176, %%rsp; xorps %%xmm15, %%xmm15; call *%[function]; add $176, %%rsp"
	                 : "+a"(a), "+b"(b), "+c"(c), "+D"(d), "+S"(e), [function] "+d"(function)
	                 :
	                 : "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",
	                   "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
	return a;
#elif defined(__aarch64__)
	register uintptr_t x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
	register uintptr_t x5 __asm__("x5") = function;
	__asm__ volatile("sub sp, sp, #64; blr x5; add sp, sp, #64"
	                 : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3), "+r"(x4), "+r"(x5)
	                 :
	                 : "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x19", "x20", "x21", "x22", "x23",
	                   "x24", "x25", "x26", "x27", "x30", "memory", "cc");
	return x0;
#endif
}

#include "textflag.h"

// func rawSyscall(number, a0, a1, a2, a3, a4, a5 Address) Address
TEXT ·rawSyscall(SB), NOSPLIT, $0-64
	MOVQ number+0(FP), AX
	MOVQ a0+8(FP), DI
	MOVQ a1+16(FP), SI
	MOVQ a2+24(FP), DX
	MOVQ a3+32(FP), R10
	MOVQ a4+40(FP), R8
	MOVQ a5+48(FP), R9
	SYSCALL
	MOVQ AX, ret+56(FP)
	RET

// func Call(function, a0, a1, a2 Address) Address
// The C function preserves BX, which keeps the stack pointer from before it was aligned.
TEXT ·Call(SB), NOSPLIT|NOFRAME, $0-40
	MOVQ function+0(FP), AX
	MOVQ a0+8(FP), DI
	MOVQ a1+16(FP), SI
	MOVQ a2+24(FP), DX
	MOVQ SP, BX
	ANDQ $~15, SP
	CALL AX
	MOVQ BX, SP
	MOVQ AX, ret+32(FP)
	RET

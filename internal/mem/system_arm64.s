#include "textflag.h"

// func rawSyscall(number, a0, a1, a2, a3, a4, a5 Address) Address
TEXT ·rawSyscall(SB), NOSPLIT, $0-64
	MOVD number+0(FP), R8
	MOVD a0+8(FP), R0
	MOVD a1+16(FP), R1
	MOVD a2+24(FP), R2
	MOVD a3+32(FP), R3
	MOVD a4+40(FP), R4
	MOVD a5+48(FP), R5
	SVC
	MOVD R0, ret+56(FP)
	RET

// func Call(function, a0, a1, a2 Address) Address
// Go keeps a frame pointer in the word below the stack pointer, where C would overwrite it.
TEXT ·Call(SB), NOSPLIT, $0-40
	MOVD function+0(FP), R16
	MOVD a0+8(FP), R0
	MOVD a1+16(FP), R1
	MOVD a2+24(FP), R2
	SUB  $16, RSP
	CALL (R16)
	ADD  $16, RSP
	MOVD R0, ret+32(FP)
	RET

#include "textflag.h"

// func Call5(function, a0, a1, a2, a3, a4 Address) Address
TEXT ·Call5(SB), NOSPLIT|NOFRAME, $0-56
	MOVQ function+0(FP), AX
	MOVQ a0+8(FP), DI
	MOVQ a1+16(FP), SI
	MOVQ a2+24(FP), DX
	MOVQ a3+32(FP), CX
	MOVQ a4+40(FP), R8
	MOVQ SP, BX
	ANDQ $~15, SP
	CALL AX
	MOVQ BX, SP
	MOVQ AX, ret+48(FP)
	RET

// func Prefetch(list, n, base, shift Address)
TEXT ·Prefetch(SB), NOSPLIT|NOFRAME, $0-32
	MOVQ list+0(FP), SI
	MOVQ n+8(FP), DX
	MOVQ base+16(FP), DI
	MOVQ shift+24(FP), CX
	JMP  test

next:
	MOVQ (SI), AX
	SHRQ CX, AX
	PREFETCHT0 (DI)(AX*1)
	ADDQ $8, SI

test:
	SUBQ $1, DX
	JCC  next
	RET

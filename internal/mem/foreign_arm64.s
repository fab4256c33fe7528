#include "textflag.h"

// func Call5(function, a0, a1, a2, a3, a4 Address) Address
TEXT ·Call5(SB), NOSPLIT, $0-56
	MOVD function+0(FP), R16
	MOVD a0+8(FP), R0
	MOVD a1+16(FP), R1
	MOVD a2+24(FP), R2
	MOVD a3+32(FP), R3
	MOVD a4+40(FP), R4
	SUB  $16, RSP
	CALL (R16)
	ADD  $16, RSP
	MOVD R0, ret+48(FP)
	RET

// func Prefetch(list, n, base, shift Address)
TEXT ·Prefetch(SB), NOSPLIT|NOFRAME, $0-32
	MOVD list+0(FP), R0
	MOVD n+8(FP), R1
	MOVD base+16(FP), R3
	MOVD shift+24(FP), R4
	CBZ  R1, done

next:
	MOVD.P 8(R0), R2
	LSR  R4, R2
	ADD  R3, R2
	PRFM (R2), PLDL1KEEP
	SUB  $1, R1
	CBNZ R1, next

done:
	RET

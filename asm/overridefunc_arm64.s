#include "go_asm.h"
#include "textflag.h"

// The assembler takes R27 for any operand that does not fit an instruction, and C expects R27
// back. So until it is saved, globals are reached through a register and offsets are small.

// COUNT adds the object in R10 to the Thread in R11, or jumps to miss having changed no memory.
// It overwrites R12 to R17. Other threads publish the table and its keys, hence the acquiring loads.
#define COUNT(miss) \
	MOVD  $·Count(SB), R17 \
	ADD   $Counting_Table, R17, R12 \
	LDAR  (R12), R12 \
	CBZ   R12, miss \
	LDP   Counting_KlassOffset(R17), (R13, R14) /* and KlassMask */ \
	MOVD  (R10)(R13), R13 \
	AND   R14, R13 \
	MOVD  ClassTable_Factor(R12), R14 \
	MUL   R13, R14 \
	MOVD  ClassTable_Shift(R12), R15 \
	LSR   R15, R14 \
probe: \
	ADD   R14<<4, R12, R15 /* ClassEntry__size */ \
	ADD   $(ClassTable__size+ClassEntry_Key), R15 \
	LDAR  (R15), R16 \
	CMP   R16, R13 \
	BEQ   found \
	CBZ   R16, miss \
	MOVD  ClassTable_Mask(R12), R15 \
	ADD   $1, R14 \
	AND   R15, R14 \
	JMP   probe \
found: \
	MOVWU (ClassEntry_Index-ClassEntry_Key)(R15), R12 \
	MOVD  Thread_Classes(R11), R13 \
	CMP   R13, R12 \
	BHS   miss \
	MOVWU (ClassEntry_Shape-ClassEntry_Key)(R15), R13 \
	TBNZ  $31, R13, array \
	TBZ   $0, R13, sized \
	JMP   miss /* an instance whose size may vary */ \
array: \
	LDP   Counting_LengthOffset(R17), (R14, R15) /* and AlignMask */ \
	MOVWU (R10)(R14), R14 \
	LSL   R13, R14 \
	UBFX  $16, R13, $8, R13 \
	ADD   R14, R13 \
	ADD   R15, R13 \
	BIC   R15, R13 \
	CMP   $const_BigArray, R13 \
	BHS   miss \
sized: \
	MOVD  Thread_Counters(R11), R14 \
	ADD   R12<<4, R14, R14 /* Counter__size */ \
	LDPW  Counter_Objects(R14), (R15, R17) /* and Limit */ \
	CMPW  R17, R15 \
	BHS   miss \
	MOVD  Counter_Bytes(R14), R16 \
	ADD   $1, R15 \
	ADD   R13, R16 \
	MOVW  R15, Counter_Objects(R14) \
	MOVD  R16, Counter_Bytes(R14)

#define BTI_C HINT $34
#define STUB(n) PCALIGN $const_stubSize; BTI_C; MOVD $((n)*Slot__size), R9; JMP ·intercept(SB)
#define STUB4(n) STUB(n); STUB(n+1); STUB(n+2); STUB(n+3)
#define STUB16(n) STUB4(n); STUB4(n+4); STUB4(n+8); STUB4(n+12)

TEXT ·stubs(SB), NOSPLIT|NOFRAME, $0-0
	STUB16(0)
	STUB16(16)

// The frame for calling Go: a word for Go's own use, its argument, a Frame, the registers that C
// expects back, and a frame record. The size is a multiple of 16.
#define FRAME 16
#define SAVED (FRAME+Frame__size)
#define RECORD (SAVED+144)
#define FRAME_SIZE (RECORD+16)

// intercept is entered as a C function whose arguments, at most six, are integers or pointers.
// R9 is the offset of its Slot. It keeps every register that C passes or preserves; Go itself
// never touches R18, and code that does not reach the runtime never reads g.
TEXT ·intercept(SB), NOSPLIT|NOFRAME, $0-0
	MOVD  $·Slots(SB), R10
	ADD   R10, R9
	ADD   $Slot_armed, R9, R10
	LDARW (R10), R10
	CBZ   R10, chain
	MOVD  Slot_Object(R9), R10
	CMP   $1, R10
	BLO   handler
	CSEL  HI, R2, R1, R10
	LDP   Slot_LiveMask(R9), (R11, R12) // and LiveValue
	MOVD  (R10), R13
	AND   R13, R11
	CMP   R12, R11
	BNE   chain
	MOVWU Slot_Counts(R9), R11
	CBZ   R11, handler
	MOVWU Slot_Bounded(R9), R11
	CBZ   R11, count
	CMP   R3, R10
	BLO   handler

count:
	MRS  TPIDR_EL0, R12
	MOVD $const_HashFactor, R13
	MUL  R12, R13
	LSR  $(64-const_threadBits), R13
	MOVD $·Threads(SB), R14
	MOVD $Thread__size, R15

thread:
	MADD R13, R14, R15, R11
	MOVD Thread_ID(R11), R16
	CMP  R16, R12
	BNE  otherThread
	COUNT(handler)

chain:
	// A landing pad for calls accepts a jump only through R16 or R17.
	MOVD Slot_Original(R9), R16
	JMP  (R16)

otherThread:
	ADD  $1, R13
	AND  $(const_MaxThreads-1), R13
	CBNZ R16, thread

handler:
	SUB   $FRAME_SIZE, RSP
	STP   (R0, R1), (FRAME+0)(RSP)
	STP   (R2, R3), (FRAME+16)(RSP)
	STP   (R4, R5), (FRAME+32)(RSP)
	MOVD  $·Slots(SB), R10
	SUB   R10, R9
	LSR   $6, R9 // Slot__size
	STP   (R9, ZR), (FRAME+Frame_Slot)(RSP) // and Done
	STP   (R19, R20), (SAVED+0)(RSP)
	STP   (R21, R22), (SAVED+16)(RSP)
	STP   (R23, R24), (SAVED+32)(RSP)
	STP   (R25, R26), (SAVED+48)(RSP)
	STP   (R27, g), (SAVED+64)(RSP)
	FSTPD (F8, F9), (SAVED+80)(RSP)
	FSTPD (F10, F11), (SAVED+96)(RSP)
	FSTPD (F12, F13), (SAVED+112)(RSP)
	FSTPD (F14, F15), (SAVED+128)(RSP)

	// Go saves R29 below the stack pointer, where a signal on this thread would overwrite it.
	STP   (R29, R30), RECORD(RSP)
	ADD   $RECORD, RSP, R29
	ADD   $FRAME, RSP, R0
	MOVD  R0, 8(RSP)
	CALL  ·enter(SB)
	LDP   (FRAME+0)(RSP), (R0, R1)
	LDP   (FRAME+16)(RSP), (R2, R3)
	LDP   (FRAME+32)(RSP), (R4, R5)
	LDP   (FRAME+Frame_Slot)(RSP), (R9, R11)
	LDP   (SAVED+0)(RSP), (R19, R20)
	LDP   (SAVED+16)(RSP), (R21, R22)
	LDP   (SAVED+32)(RSP), (R23, R24)
	LDP   (SAVED+48)(RSP), (R25, R26)
	LDP   (SAVED+64)(RSP), (R27, g)
	FLDPD (SAVED+80)(RSP), (F8, F9)
	FLDPD (SAVED+96)(RSP), (F10, F11)
	FLDPD (SAVED+112)(RSP), (F12, F13)
	FLDPD (SAVED+128)(RSP), (F14, F15)
	LDP   RECORD(RSP), (R29, R30)
	ADD   $FRAME_SIZE, RSP
	MOVD  $·Slots(SB), R10
	ADD   R9<<6, R10, R9
	CBZ   R11, chain
	RET

// func CountBatch(thread *Thread, objects *uintptr, n uintptr) uintptr
TEXT ·CountBatch(SB), NOSPLIT, $0-32
	MOVD thread+0(FP), R11
	MOVD objects+8(FP), R1
	MOVD n+16(FP), R2
	MOVD ZR, R0
	PCALIGN $32

next:
	CMP    R2, R0
	BHS    stop
	MOVD   (const_Lookahead*8)(R1), R10
	PRFM   8(R10), PLDL1KEEP
	MOVD.P 8(R1), R10
	COUNT(stop)
	ADD    $1, R0
	JMP    next

stop:
	MOVD R0, ret+24(FP)
	RET

// func firstStub() uintptr
TEXT ·firstStub(SB), NOSPLIT, $0-8
	MOVD $·stubs(SB), R0
	MOVD R0, ret+0(FP)
	RET

// func threadPointer() uintptr
TEXT ·threadPointer(SB), NOSPLIT, $0-8
	MRS  TPIDR_EL0, R0
	MOVD R0, ret+0(FP)
	RET

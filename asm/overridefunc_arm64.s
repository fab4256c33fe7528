#include "go_asm.h"
#include "textflag.h"

// The assembler takes R27 for any operand that does not fit an instruction, and C expects R27
// back. So until it is saved, globals are reached through a register and offsets are small.

// COUNT adds the object in R10 to the Thread in R11, or jumps to miss having changed no memory.
// It overwrites R12 to R17. Other threads publish the table and its entries, hence the acquiring loads.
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
	LSR   $const_HomeShift, R14 \
probe: \
	MOVD  ClassTable_Mask(R12), R15 \
	AND   R15, R14 \
	ADD   R14<<4, R12, R15 /* ClassEntry__size */ \
	ADD   $(ClassTable__size+ClassEntry_Key), R15 \
	LDAR  (R15), R16 \
	CMP   R16, R13 \
	BEQ   found \
	ADD   $1, R14 \
	CBNZ  R16, probe \
	JMP   miss \
found: \
	MOVD  $const_drawFactor, R14 \
	MULW  R10, R14, R13 \
	REVW  R13, R13 \
	MULW  R10, R13 \
	ADD   $(ClassEntry_Threshold-ClassEntry_Key), R15, R14 \
	LDARW (R14), R14 \
	CMPW  R14, R13 \
	BHS   miss \
	MOVWU (ClassEntry_Class-ClassEntry_Key)(R15), R13 \
	UBFX  $0, R13, $const_IndexBits, R12 \
	MOVWU Thread_Classes(R11), R14 \
	CMP   R14, R12 \
	BHS   miss \
	LSR   $const_IndexBits, R13 \
	CBZ   R13, sized \
	LDP   Counting_LengthOffset(R17), (R14, R15) /* and AlignMask */ \
	CMP   $(const_MirrorShape>>const_IndexBits), R13 \
	BNE   2(PC) \
	MOVD  Counting_MirrorSizeOffset(R17), R14 \
	MOVWU (R10)(R14), R14 \
	LSL   R13, R14 /* by its low six bits */ \
	ADD   R13>>(const_headerShift-const_IndexBits), R14, R13 \
	ADD   R15, R13 \
	BIC   R15, R13 \
	CMP   $const_BigArray, R13 \
	BHS   miss \
sized: \
	LDP   Thread_Objects(R11), (R14, R15) /* and Bytes */ \
	MOVWU (R14)(R12<<2), R16 \
	ADDSW $1, R16 \
	BCS   miss \
	MOVW  R16, (R14)(R12<<2) \
	CBZ   R13, counted \
	MOVD  (R15)(R12<<3), R16 \
	ADD   R13, R16 \
	MOVD  R16, (R15)(R12<<3) \
counted:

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

// LOWEST_BIT turns the lowest bit of a word into an address, given the word's first.
#define LOWEST_BIT(bits, first, address) \
	RBIT bits, address \
	CLZ  address, address \
	MADD address, first, R4, address

// func CountMarked(thread *Thread, marks *Marks) (object uintptr)
// R5 is the bits that are left of the word before R1, whose first address is R3.
TEXT ·CountMarked(SB), NOSPLIT, $0-24
	MOVD  thread+0(FP), R11
	MOVD  marks+8(FP), R0
	LDP   Marks_Next(R0), (R1, R2) // and End
	LDP   Marks_Start(R0), (R3, R4) // and Scale
	MOVD  Marks_bits(R0), R5
	MOVBU Marks_Paired(R0), R6
	SUB   R4<<6, R3
	CBNZ  R5, object

word:
	MOVD   ZR, R10
	CMP    R2, R1
	BHS    stop
	MOVD.P 8(R1), R5
	ADD    R4<<6, R3
	ADD    $(const_wordsAhead*8), R1, R7
	CMP    R2, R7
	BHI    loaded

	// In a sparse heap a word has few objects, so its first is often all of them.
	MOVD -8(R7), R7
	CBZ  R7, loaded
	MOVD $(const_wordsAhead*64), R8
	MADD R8, R3, R4, R8
	LOWEST_BIT(R7, R8, R7)
	PRFM 8(R7), PLDL1KEEP

loaded:
	CBZ R5, word
	CBZ R6, object
	ORR R5>>1, R5
	AND $0x5555555555555555, R5
	PCALIGN $32

object:
	LOWEST_BIT(R5, R3, R10)
	SUB  $1, R5, R7
	AND  R7, R5
	PRFM 4096(R10), PLDL1KEEP // for a dense heap
	COUNT(stop)
	CBNZ R5, object
	JMP  word

stop:
	ADD  R4<<6, R3
	MOVD R3, Marks_Start(R0)
	MOVD R1, Marks_Next(R0)
	MOVD R5, Marks_bits(R0)
	MOVD R10, object+16(FP)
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

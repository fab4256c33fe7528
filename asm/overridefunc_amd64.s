#include "go_asm.h"
#include "textflag.h"

// COUNT adds the object in R10 to the Thread in R11 and then does done, which must not fall
// through, or jumps to miss having changed no memory. It overwrites BX, CX, R8, R9 and R10. An instance
// of a class at its home in the table takes no branch.
#define COUNT(miss, done) \
	MOVQ  ·Count+Counting_Table(SB), R9 \
	TESTQ R9, R9 \
	JEQ   miss \
	MOVQ  ·Count+Counting_KlassOffset(SB), R8 \
	MOVQ  (R10)(R8*1), BX \
	ANDQ  ·Count+Counting_KlassMask(SB), BX \
	MOVQ  $const_hashFactor, R8 \
	IMULQ BX, R8 \
	MOVQ  ClassTable_Shift(R9), CX \
	SHRQ  CX, R8 \
	SHLQ  $4, R8 /* ClassEntry__size */ \
	CMPQ  BX, (ClassTable__size+ClassEntry_Key)(R9)(R8*1) \
	JNE   elsewhere \
found: \
	MOVL  (ClassTable__size+ClassEntry_Shape)(R9)(R8*1), CX \
	MOVL  (ClassTable__size+ClassEntry_Index)(R9)(R8*1), R8 \
	CMPQ  R8, Thread_Classes(R11) \
	JCC   miss \
	TESTL $0x80000001, CX \
	JNE   notPlain \
	ADD_TO_COUNTER(miss) \
	done \
notPlain: \
	JPL   miss /* an instance whose size may vary */ \
	MOVQ  ·Count+Counting_LengthOffset(SB), R9 \
	MOVL  (R10)(R9*1), R9 \
	SHLQ  CX, R9 \
	SHRL  $16, CX \
	MOVBLZX CX, CX \
	MOVQ  ·Count+Counting_AlignMask(SB), R10 \
	ADDQ  R9, CX \
	ADDQ  R10, CX \
	NOTQ  R10 \
	ANDQ  R10, CX \
	CMPQ  CX, $const_BigArray \
	JCC   miss \
	ADD_TO_COUNTER(miss) \
	done \
elsewhere: \
	CMPQ  (ClassTable__size+ClassEntry_Key)(R9)(R8*1), $0 \
	JEQ   miss \
	SHRQ  $4, R8 \
	INCQ  R8 \
	ANDQ  ClassTable_Mask(R9), R8 \
	SHLQ  $4, R8 \
	CMPQ  BX, (ClassTable__size+ClassEntry_Key)(R9)(R8*1) \
	JEQ   found \
	JMP   elsewhere

// ADD_TO_COUNTER adds an object of CX bytes to class R8.
#define ADD_TO_COUNTER(miss) \
	SHLQ  $4, R8 /* Counter__size */ \
	ADDQ  Thread_Counters(R11), R8 \
	MOVL  Counter_Objects(R8), R10 \
	CMPL  R10, Counter_Limit(R8) \
	JCC   miss \
	INCL  R10 \
	MOVL  R10, Counter_Objects(R8) \
	ADDQ  CX, Counter_Bytes(R8)

#define ENDBR64 BYTE $0xf3; BYTE $0x0f; BYTE $0x1e; BYTE $0xfa
#define STUB(n) PCALIGN $const_stubSize; ENDBR64; LEAQ ·Slots+((n)*Slot__size)(SB), AX; JMP ·intercept(SB)
#define STUB4(n) STUB(n); STUB(n+1); STUB(n+2); STUB(n+3)
#define STUB16(n) STUB4(n); STUB4(n+4); STUB4(n+8); STUB4(n+12)

TEXT ·stubs(SB), NOSPLIT|NOFRAME, $0-0
	STUB16(0)
	STUB16(16)
	STUB16(32)
	STUB16(48)

// The frame for calling Go: its argument, a Frame, and the registers that C expects back.
#define FRAME 8
#define SAVED (FRAME+Frame__size)
#define FRAME_SIZE (SAVED+48)

#define CHAIN MOVQ Slot_Original(AX), AX; JMP AX
#define RESTORE_AND_CHAIN MOVQ -8(SP), BX; CHAIN

// intercept is entered as a C function whose arguments, at most six, are integers or pointers.
// AX is its Slot. It keeps every register that C passes or preserves.
TEXT ·intercept(SB), NOSPLIT|NOFRAME, $0-0
	PCALIGN $64
	CMPL Slot_Armed(AX), $0
	JEQ  chain
	CMPQ Slot_Object(AX), $1
	JCS  handler
	MOVQ SI, R10
	CMOVQHI DX, R10
	MOVQ Slot_LiveMask(AX), R11
	ANDQ (R10), R11
	CMPQ R11, Slot_LiveValue(AX)
	JNE  chain
	CMPL Slot_Counts(AX), $0
	JEQ  handler

	// A slot that counts has three arguments, which leaves CX, R8 and R9 free. The 128 bytes below
	// the stack pointer are a C function's own, even during a signal.
	MOVQ BX, -8(SP)
	MOVQ 0(FS), BX
	MOVQ $const_hashFactor, CX
	IMULQ BX, CX
	SHRQ $(64-const_threadBits), CX
	LEAQ ·Threads(SB), R9

thread:
	LEAQ (CX)(CX*1), R11
	SHLQ $4, R11 // Thread__size
	ADDQ R9, R11
	CMPQ BX, Thread_ID(R11)
	JNE  otherThread
	COUNT(uncounted, RESTORE_AND_CHAIN)

chain:
	CHAIN

otherThread:
	INCQ CX
	ANDQ $(const_MaxThreads-1), CX
	CMPQ Thread_ID(R11), $0
	JNE  thread

uncounted:
	MOVQ -8(SP), BX

handler:
	ADJSP $FRAME_SIZE
	MOVQ DI, (FRAME+0)(SP)
	MOVQ SI, (FRAME+8)(SP)
	MOVQ DX, (FRAME+16)(SP)
	MOVQ CX, (FRAME+24)(SP)
	MOVQ R8, (FRAME+32)(SP)
	MOVQ R9, (FRAME+40)(SP)
	LEAQ ·Slots(SB), R10
	SUBQ R10, AX
	SHRQ $6, AX // Slot__size
	MOVQ AX, (FRAME+Frame_Slot)(SP)
	MOVQ $0, (FRAME+Frame_Done)(SP)
	MOVQ BX, (SAVED+0)(SP)
	MOVQ R12, (SAVED+8)(SP)
	MOVQ R13, (SAVED+16)(SP)
	MOVQ R14, (SAVED+24)(SP)
	MOVQ R15, (SAVED+32)(SP)
	MOVQ BP, (SAVED+40)(SP)
	LEAQ FRAME(SP), AX
	MOVQ AX, (SP)
	CALL ·enter(SB)
	MOVQ (FRAME+0)(SP), DI
	MOVQ (FRAME+8)(SP), SI
	MOVQ (FRAME+16)(SP), DX
	MOVQ (FRAME+24)(SP), CX
	MOVQ (FRAME+32)(SP), R8
	MOVQ (FRAME+40)(SP), R9
	MOVQ (SAVED+0)(SP), BX
	MOVQ (SAVED+8)(SP), R12
	MOVQ (SAVED+16)(SP), R13
	MOVQ (SAVED+24)(SP), R14
	MOVQ (SAVED+32)(SP), R15
	MOVQ (SAVED+40)(SP), BP
	MOVQ (FRAME+Frame_Slot)(SP), AX
	MOVQ (FRAME+Frame_Done)(SP), R11
	ADJSP $-FRAME_SIZE
	SHLQ $6, AX
	LEAQ ·Slots(SB), R10
	ADDQ R10, AX
	TESTQ R11, R11
	JEQ  chain
	RET

#define NEXT_OBJECT INCQ DI; CMPQ DI, DX; JCS next; JMP stop

// func CountBatch(thread *Thread, objects *uintptr, n uintptr) uintptr
TEXT ·CountBatch(SB), NOSPLIT, $0-32
	MOVQ thread+0(FP), R11
	MOVQ objects+8(FP), SI
	MOVQ n+16(FP), DX
	XORL DI, DI
	TESTQ DX, DX
	JEQ  stop
	PCALIGN $64

next:
	MOVQ (const_Lookahead*8)(SI)(DI*8), R10
	PREFETCHT0 8(R10)
	MOVQ (SI)(DI*8), R10
	PREFETCHT0 const_streamAhead(R10)
	COUNT(stop, NEXT_OBJECT)

stop:
	MOVQ DI, ret+24(FP)
	RET

// func firstStub() uintptr
TEXT ·firstStub(SB), NOSPLIT, $0-8
	LEAQ ·stubs(SB), AX
	MOVQ AX, ret+0(FP)
	RET

// func threadPointer() uintptr
TEXT ·threadPointer(SB), NOSPLIT, $0-8
	MOVQ 0(FS), AX
	MOVQ AX, ret+0(FP)
	RET

#include "go_asm.h"
#include "textflag.h"

// COUNT adds the object in R10 to the Thread in R11, or jumps to miss having changed no memory.
// It overwrites AX, BX, CX, R9 and R12.
#define COUNT(miss) \
	MOVQ  ·Count+Counting_Table(SB), R9 \
	TESTQ R9, R9 \
	JEQ   miss \
	MOVQ  ·Count+Counting_KlassOffset(SB), BX \
	MOVQ  (R10)(BX*1), BX \
	ANDQ  ·Count+Counting_KlassMask(SB), BX \
	MOVQ  $const_hashFactor, AX \
	IMULQ BX, AX \
	MOVQ  ClassTable_Shift(R9), CX \
	SHRQ  CX, AX \
probe: \
	LEAQ  (AX)(AX*1), R12 \
	LEAQ  ClassTable__size(R9)(R12*8), R12 \
	MOVQ  ClassEntry_Key(R12), CX \
	CMPQ  CX, BX \
	JEQ   found \
	TESTQ CX, CX \
	JEQ   miss \
	INCQ  AX \
	ANDQ  ClassTable_Mask(R9), AX \
	JMP   probe \
found: \
	MOVL  ClassEntry_Index(R12), AX \
	CMPQ  AX, Thread_Classes(R11) \
	JCC   miss \
	MOVL  ClassEntry_Shape(R12), BX \
	TESTL $0x80000001, BX \
	JEQ   sized \
	JPL   miss /* an instance whose size may vary */ \
	MOVL  BX, CX \
	MOVQ  ·Count+Counting_LengthOffset(SB), R9 \
	MOVL  (R10)(R9*1), R9 \
	SHLQ  CX, R9 \
	SHRL  $16, BX \
	MOVBLZX BX, BX \
	MOVQ  ·Count+Counting_AlignMask(SB), CX \
	ADDQ  R9, BX \
	ADDQ  CX, BX \
	NOTQ  CX \
	ANDQ  CX, BX \
	CMPQ  BX, $const_BigArray \
	JCC   miss \
sized: \
	LEAQ  (AX)(AX*2), AX \
	MOVQ  Thread_Counters(R11), R9 \
	LEAQ  (R9)(AX*8), R9 \
	MOVQ  Counter_Objects(R9), AX \
	CMPQ  AX, Counter_Limit(R9) \
	JCC   miss \
	INCQ  AX \
	MOVQ  AX, Counter_Objects(R9) \
	ADDQ  BX, Counter_Bytes(R9)

#define ENDBR64 BYTE $0xf3; BYTE $0x0f; BYTE $0x1e; BYTE $0xfa
#define STUB(n) PCALIGN $const_stubSize; ENDBR64; MOVL $((n)*Slot__size), AX; JMP ·intercept(SB)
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

// intercept is entered as a C function whose arguments, at most six, are integers or pointers.
// AX is the offset of its Slot. It keeps every register that C passes or preserves.
TEXT ·intercept(SB), NOSPLIT|NOFRAME, $0-0
	LEAQ ·Slots(SB), R10
	ADDQ R10, AX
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

	// The 128 bytes below the stack pointer are a C function's own, even during a signal.
	MOVQ AX, -8(SP)
	MOVQ BX, -16(SP)
	MOVQ CX, -24(SP)
	MOVQ R9, -32(SP)
	MOVQ R12, -40(SP)
	MOVQ 0(FS), BX
	MOVQ $const_hashFactor, AX
	IMULQ BX, AX
	SHRQ $(64-const_threadBits), AX
	LEAQ ·Threads(SB), R9

thread:
	IMUL3Q $Thread__size, AX, R11
	ADDQ R9, R11
	CMPQ BX, Thread_ID(R11)
	JNE  otherThread
	COUNT(uncounted)
	MOVQ -8(SP), AX
	MOVQ -16(SP), BX
	MOVQ -24(SP), CX
	MOVQ -32(SP), R9
	MOVQ -40(SP), R12

chain:
	MOVQ Slot_Original(AX), AX
	JMP  AX

otherThread:
	INCQ AX
	ANDQ $(const_MaxThreads-1), AX
	CMPQ Thread_ID(R11), $0
	JNE  thread

uncounted:
	MOVQ -8(SP), AX
	MOVQ -16(SP), BX
	MOVQ -24(SP), CX
	MOVQ -32(SP), R9
	MOVQ -40(SP), R12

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

// func CountBatch(thread *Thread, objects *uintptr, n uintptr) uintptr
TEXT ·CountBatch(SB), NOSPLIT, $0-32
	MOVQ thread+0(FP), R11
	MOVQ objects+8(FP), SI
	MOVQ n+16(FP), DX
	XORL DI, DI
	PCALIGN $32

next:
	CMPQ DI, DX
	JCC  stop
	MOVQ (const_Lookahead*8)(SI)(DI*8), R10
	PREFETCHT0 8(R10)
	MOVQ (SI)(DI*8), R10
	COUNT(stop)
	INCQ DI
	JMP  next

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

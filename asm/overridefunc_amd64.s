#include "go_asm.h"
#include "textflag.h"

// The count is bound by how many instructions it has, so an instance of a class at its home in the
// table, on a thread at its home, takes no branch and saves no register.

// Where COUNT finds its constants, with the ClassTable in R9 and the Thread in R11. CountMarked has
// them in registers.
#define KLASS_MASK ·Count+Counting_KlassMask(SB)
#define FACTOR     ClassTable_Factor(R9)
#define MASK       ClassTable_Mask(R9)
#define LOAD_OBJECTS MOVQ Thread_Objects(R11), R10
#define OBJECTS    R10

// COUNT adds an object to a thread's counters and then does done, which must not fall through, or
// jumps to miss having changed nothing in memory. It overwrites CX, R8 and R10.
#define COUNT(object, klassOffset, miss, done) \
	MOVQ   (object)(klassOffset*1), R10 \
	ANDQ   KLASS_MASK, R10 \
	MOVQ   FACTOR, R8 \
	IMULQ  R10, R8 \
	SHRQ   $const_HomeShift, R8 \
probe: \
	ANDQ   MASK, R8 \
	LEAQ   (R8)(R8*1), CX /* ClassEntry__size/8 */ \
	CMPQ   R10, (ClassTable__size+ClassEntry_Key)(R9)(CX*8) \
	JNE    elsewhere \
	IMUL3L $const_drawFactor, object, R10 \
	BSWAPL R10 \
	IMULL  object, R10 \
	CMPL   R10, (ClassTable__size+ClassEntry_Threshold)(R9)(CX*8) \
	JCC    miss \
	MOVL   (ClassTable__size+ClassEntry_Class)(R9)(CX*8), R8 \
	CMPL   R8, Thread_Classes(R11) \
	JCC    notPlain \
	ADD_OBJECT \
	done \
notPlain: \
	MOVL   R8, CX \
	ANDL   $((1<<const_IndexBits)-1), R8 \
	CMPL   R8, Thread_Classes(R11) \
	JCC    miss \
	SHRL   $const_IndexBits, CX \
	MOVQ   ·Count+Counting_LengthOffset(SB), R10 \
	CMPL   CX, $(const_MirrorShape>>const_IndexBits) \
	CMOVQEQ ·Count+Counting_MirrorSizeOffset(SB), R10 \
	MOVL   (object)(R10*1), R10 \
	SHLQ   CX, R10 /* by its low six bits */ \
	SHRL   $(const_headerShift-const_IndexBits), CX \
	ADDQ   R10, CX \
	MOVQ   ·Count+Counting_AlignMask(SB), R10 \
	ADDQ   R10, CX \
	NOTQ   R10 \
	ANDQ   R10, CX \
	CMPQ   CX, $const_BigArray \
	JCC    miss \
	ADD_OBJECT \
	MOVQ   Thread_Bytes(R11), R10 \
	ADDQ   CX, (R10)(R8*8) \
	done \
elsewhere: \
	INCQ   R8 \
	CMPQ   (ClassTable__size+ClassEntry_Key)(R9)(CX*8), $0 \
	JNE    probe \
	JMP    miss \
wrapped: \
	DECL   (OBJECTS)(R8*4) \
	JMP    miss

#define ADD_OBJECT \
	LOAD_OBJECTS \
	ADDL $1, (OBJECTS)(R8*4) \
	JCS  wrapped

#define CHAIN BYTE $0xff; BYTE $0x20 /* JMP *Slot_Original(AX) */

// CHECK_LIVENESS goes on to the original function unless the object passes the Slot's check.
#define CHECK_LIVENESS(object) \
	MOVQ Slot_LiveMask(AX), R11 \
	ANDQ (object), R11 \
	CMPQ R11, Slot_LiveValue(AX) \
	JNE  chain

// CHECK_AND_COUNT is a trampoline's whole work for a Slot that counts. It overwrites CX, R8 and R9,
// and leaves by toOriginal or toHandler.
#define CHECK_AND_COUNT(object, toOriginal, toHandler) \
	CHECK_LIVENESS(object) \
	MOVQ  0(FS), R8 \
	MOVQ  $const_HashFactor, R11 \
	IMULQ R8, R11 \
	SHRQ  $(64-const_threadBits), R11 \
	SHLQ  $5, R11 /* Thread__size */ \
	ADDQ  threads<>(SB), R11 \
	CMPQ  R8, Thread_ID(R11) \
	JNE   otherThread \
thread: \
	MOVQ  ·Count+Counting_Table(SB), R9 \
	TESTQ R9, R9 \
	JEQ   uncounted \
	MOVQ  ·Count+Counting_KlassOffset(SB), R10 \
	COUNT(object, R10, uncounted, toOriginal) \
otherThread: \
	CMPQ  Thread_ID(R11), $0 \
	JEQ   uncounted \
	SUBQ  threads<>(SB), R11 \
	ADDQ  $Thread__size, R11 \
	ANDQ  $(const_MaxThreads*Thread__size-1), R11 \
	ADDQ  threads<>(SB), R11 \
	CMPQ  R8, Thread_ID(R11) \
	JEQ   thread \
	JMP   otherThread \
uncounted: \
	toHandler \
chain: \
	CHAIN

#define HANDLE JMP ·callHandler(SB)

DATA threads<>(SB)/8, $·Threads(SB)
GLOBL threads<>(SB), NOPTR, $8

#define ENDBR64 BYTE $0xf3; BYTE $0x0f; BYTE $0x1e; BYTE $0xfa

// TRAMPOLINE is entered as a C function whose arguments, at most six, are integers or pointers. It
// keeps every register that C passes or preserves. Each has its own copy of the count, since one
// more jump for each object made Serial's marking measurably slower.
#define TRAMPOLINE(name, n) \
	DATA ·trampolines+((n)*8)(SB)/8, $name(SB) \
	TEXT name(SB), NOSPLIT|NOFRAME, $0-0 \
	PCALIGN $64 \
	ENDBR64 \
	LEAQ ·Slots+((n)*Slot__size)(SB), AX \
	CMPL Slot_armed(AX), $const_countsSecondArgument \
	JNE  other \
	CHECK_AND_COUNT(SI, CHAIN, HANDLE) \
other: \
	JMP  ·intercept(SB)

TRAMPOLINE(·trampoline0, 0); TRAMPOLINE(·trampoline1, 1); TRAMPOLINE(·trampoline2, 2); TRAMPOLINE(·trampoline3, 3)
TRAMPOLINE(·trampoline4, 4); TRAMPOLINE(·trampoline5, 5); TRAMPOLINE(·trampoline6, 6); TRAMPOLINE(·trampoline7, 7)
TRAMPOLINE(·trampoline8, 8); TRAMPOLINE(·trampoline9, 9); TRAMPOLINE(·trampoline10, 10); TRAMPOLINE(·trampoline11, 11)
TRAMPOLINE(·trampoline12, 12); TRAMPOLINE(·trampoline13, 13); TRAMPOLINE(·trampoline14, 14); TRAMPOLINE(·trampoline15, 15)
TRAMPOLINE(·trampoline16, 16); TRAMPOLINE(·trampoline17, 17); TRAMPOLINE(·trampoline18, 18); TRAMPOLINE(·trampoline19, 19)
TRAMPOLINE(·trampoline20, 20); TRAMPOLINE(·trampoline21, 21); TRAMPOLINE(·trampoline22, 22); TRAMPOLINE(·trampoline23, 23)
TRAMPOLINE(·trampoline24, 24); TRAMPOLINE(·trampoline25, 25); TRAMPOLINE(·trampoline26, 26); TRAMPOLINE(·trampoline27, 27)
TRAMPOLINE(·trampoline28, 28); TRAMPOLINE(·trampoline29, 29); TRAMPOLINE(·trampoline30, 30); TRAMPOLINE(·trampoline31, 31)
GLOBL ·trampolines(SB), NOPTR, $(const_MaxSlots*8)

// intercept takes the other kinds of Slot, which is in AX.
TEXT ·intercept(SB), NOSPLIT|NOFRAME, $0-0
	CMPL Slot_armed(AX), $1 // the commonest kind may have been armed just now
	JNE  chain
	CMPQ Slot_Object(AX), $1
	JCS  uncounted
	MOVQ SI, R10
	CMOVQHI DX, R10
	CMPL Slot_Counts(AX), $0
	JEQ  check
	CMPL Slot_Bounded(AX), $0
	JNE  bounded
	CHECK_AND_COUNT(DX, CHAIN, HANDLE)

check:
	CHECK_LIVENESS(R10)
	HANDLE

bounded:
	CMPQ SI, CX
	JCS  check
	JMP  ·interceptBounded(SB)

// The 128 bytes below the stack pointer are a C function's own, even during a signal.
#define RESTORE_BOUNDS MOVQ -8(SP), CX; MOVQ -16(SP), R8

TEXT ·interceptBounded(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ CX, -8(SP)
	MOVQ R8, -16(SP)
	CHECK_AND_COUNT(SI, RESTORE_BOUNDS; CHAIN, RESTORE_BOUNDS; HANDLE)

// The frame for calling Go: its argument, a Frame, and the registers that C expects back.
#define FRAME 8
#define SAVED (FRAME+Frame__size)
#define FRAME_SIZE (SAVED+48)

TEXT ·callHandler(SB), NOSPLIT|NOFRAME, $0-0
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
	MOVQ DI, AX
	RET

chain:
	CHAIN

#undef KLASS_MASK
#undef FACTOR
#undef MASK
#undef LOAD_OBJECTS
#undef OBJECTS
#define KLASS_MASK R13
#define FACTOR     R14
#define MASK       R15
#define LOAD_OBJECTS
#define OBJECTS    DI
#define NEXT_OBJECT TESTQ DX, DX; JNE object; JMP word

GLOBL noTable<>(SB), NOPTR, $(ClassTable__size+ClassEntry__size)

// func CountMarked(thread *Thread, marks *Marks) (object uintptr)
// DX is the bits that are left of the word before SI, whose first address is BP.
TEXT ·CountMarked(SB), NOSPLIT, $8-24
	MOVQ  ·Count+Counting_Table(SB), R9
	LEAQ  noTable<>(SB), R10
	TESTQ R9, R9
	CMOVQEQ R10, R9
	MOVQ  ·Count+Counting_KlassOffset(SB), R12
	MOVQ  ·Count+Counting_KlassMask(SB), KLASS_MASK
	MOVQ  ClassTable_Factor(R9), FACTOR
	MOVQ  ClassTable_Mask(R9), MASK
	MOVQ  thread+0(FP), R11
	MOVQ  Thread_Objects(R11), OBJECTS
	MOVQ  marks+8(FP), AX
	MOVQ  Marks_Next(AX), SI
	MOVQ  Marks_bits(AX), DX
	MOVQ  Marks_Scale(AX), R10
	SHLQ  $6, R10
	MOVQ  R10, span-8(SP) // the bytes for each word
	MOVQ  Marks_Start(AX), BP
	SUBQ  R10, BP
	TESTQ DX, DX
	JNE   object

word:
	XORL BX, BX
	CMPQ SI, Marks_End(AX)
	JCC  stop
	MOVQ (SI), DX
	ADDQ $8, SI
	MOVQ span-8(SP), R8
	ADDQ R8, BP
	LEAQ (const_wordsAhead*8)(SI), R10
	CMPQ R10, Marks_End(AX)
	JHI  loaded

	// In a sparse heap a word has few objects, so its first and its last are most of them.
	MOVQ  -8(R10), R10
	TESTQ R10, R10
	JEQ   loaded
	LEAQ  8(BP)(R8*const_wordsAhead), R8
	BSFQ  R10, CX
	IMULQ Marks_Scale(AX), CX
	PREFETCHT0 (R8)(CX*1)
	BSRQ  R10, CX
	IMULQ Marks_Scale(AX), CX
	PREFETCHT0 (R8)(CX*1)

loaded:
	TESTQ DX, DX
	JEQ   word
	CMPB  Marks_Paired(AX), $0
	JEQ   object
	MOVQ  DX, R10
	SHRQ  $1, R10
	ORQ   R10, DX
	MOVQ  $0x5555555555555555, R10
	ANDQ  R10, DX
	PCALIGN $64

object:
	TZCNTQ DX, BX // where that is missing, it runs as BSF
	CMPQ Marks_Scale(AX), $8 // the commonest, and a tenth faster without a multiplication
	JNE  otherScale
	LEAQ (BP)(BX*8), BX

located:
	LEAQ -1(DX), R10
	ANDQ R10, DX
	PREFETCHT0 4096(BX) // for a dense heap: the CPU's own prefetching stops at each page's end
	COUNT(BX, R12, stop, NEXT_OBJECT)

otherScale:
	IMULQ Marks_Scale(AX), BX
	ADDQ  BP, BX
	JMP   located

stop:
	ADDQ span-8(SP), BP
	MOVQ BP, Marks_Start(AX)
	MOVQ SI, Marks_Next(AX)
	MOVQ DX, Marks_bits(AX)
	MOVQ BX, object+16(FP)
	RET

// func threadPointer() uintptr
TEXT ·threadPointer(SB), NOSPLIT, $0-8
	MOVQ 0(FS), AX
	MOVQ AX, ret+0(FP)
	RET

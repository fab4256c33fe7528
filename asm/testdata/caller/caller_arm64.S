	.text
	.globl perform, original, scramble

// Loads or stores the callee-saved registers, in 19 words from an offset.
.macro preserved op, base, offset
	.set at, \offset
	.irp r, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, d8, d9, d10, d11, d12, d13, d14, d15
	\op \r, [\base, at]
	.set at, at+8
	.endr
.endm

perform:
	sub sp, sp, 176
	stp x0, x30, [sp]
	preserved str, sp, 16
	preserved ldr, x0, 48
	ldr x9, [x0, 208]
	ldp x4, x5, [x0, 32]
	ldp x2, x3, [x0, 16]
	ldp x0, x1, [x0]
	blr x9
	ldp x9, x30, [sp]
	str x0, [x9, 200]
	preserved str, x9, 48
	preserved ldr, sp, 16
	add sp, sp, 176
	ret

original:
	adrp x9, arrived
	add x9, x9, :lo12:arrived
	stp x0, x1, [x9]
	stp x2, x3, [x9, 16]
	stp x4, x5, [x9, 32]
	mov x10, sp
	str x10, [x9, 48]
	add x0, x0, x5
	ret

scramble:
	.irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
	mov x\n, -1
	.endr
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	fmov d\n, x1
	.endr
	mov x0, sp
	ret

	.section .note.GNU-stack, "", @progbits

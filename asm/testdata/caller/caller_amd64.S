	.text
	.globl perform, original, scramble

perform:
	.irp r, rbx, rbp, r12, r13, r14, r15, rdi
	push %\r
	.endr
	mov %rdi, %rax
	.set at, 0
	.irp r, rdi, rsi, rdx, rcx, r8, r9, rbx, rbp, r12, r13, r14, r15
	mov at(%rax), %\r
	.set at, at+8
	.endr
	call *208(%rax)
	pop %rdi
	mov %rax, 200(%rdi)
	.set at, 48
	.irp r, rbx, rbp, r12, r13, r14, r15
	mov %\r, at(%rdi)
	.set at, at+8
	.endr
	.irp r, r15, r14, r13, r12, rbp, rbx
	pop %\r
	.endr
	ret

original:
	lea 8(%rsp), %rax
	.set at, 0
	.irp r, rdi, rsi, rdx, rcx, r8, r9, rax
	mov %\r, arrived+at(%rip)
	.set at, at+8
	.endr
	lea (%rdi,%r9), %rax
	ret

// mem.Call has overwritten rbx, and needs it back.
scramble:
	.irp r, rdi, rsi, rdx, rcx, r8, r9, r10, r11, r12, r13, r14, r15, rbp
	mov $-1, %\r
	.endr
	lea 8(%rsp), %rax
	ret

	.section .note.GNU-stack, "", @progbits

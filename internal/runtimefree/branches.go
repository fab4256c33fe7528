package runtimefree

import (
	"bytes"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"
)

// decoders list the targets of a function's direct calls and jumps.
var decoders = map[string]func(Function) ([]uint64, error){"amd64": amd64Branches, "arm64": arm64Branches}

var endbr64 = []byte{0xf3, 0x0f, 0x1e, 0xfa}

func amd64Branches(f Function) (targets []uint64, err error) {
	for at := 0; at < len(f.Code); {
		if bytes.HasPrefix(f.Code[at:], endbr64) {
			at += len(endbr64)
			continue
		}
		instruction, err := x86asm.Decode(f.Code[at:], 64)
		if err != nil {
			return nil, err
		}
		at += instruction.Len
		if distance, ok := instruction.Args[0].(x86asm.Rel); ok {
			targets = append(targets, f.Entry+uint64(at+int(distance)))
		}
	}
	return targets, nil
}

func arm64Branches(f Function) (targets []uint64, err error) {
	for at := 0; at+4 <= len(f.Code); at += 4 {
		// What does not decode is padding, a constant or a newer atomic: never a branch.
		instruction, err := arm64asm.Decode(f.Code[at:])
		if err != nil || instruction.Op != arm64asm.B && instruction.Op != arm64asm.BL {
			continue
		}
		if distance, ok := instruction.Args[0].(arm64asm.PCRel); ok {
			targets = append(targets, f.Entry+uint64(at+int(distance)))
		}
	}
	return targets, nil
}

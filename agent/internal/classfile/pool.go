package classfile

import "encoding/binary"

var be = binary.BigEndian

// The tags of the constants that this package writes or reads.
const (
	utf8Tag        = 1
	longTag        = 5
	doubleTag      = 6
	classTag       = 7
	stringTag      = 8
	fieldTag       = 9
	methodTag      = 10
	nameAndTypeTag = 12
)

// constantSizes has the bytes that follow each tag but utf8Tag.
var constantSizes = map[int]int{3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4, 19: 2, 20: 2}

// Pool is a constant pool. Each method that adds a constant returns its index. The zero value is empty.
type Pool struct {
	constants [][]byte // each with its tag, from index 1; a long or a double is followed by nil
}

func readPool(in *reader) Pool {
	var p Pool
	for count := in.u2(); p.count() < count && !in.failed; {
		start := in.at
		tag := in.u1()
		if size, known := constantSizes[tag]; known {
			in.take(size)
		} else if tag == utf8Tag {
			in.take(in.u2())
		} else {
			in.failed = true
		}
		p.add(in.data[start:in.at])
	}
	return p
}

// count is constant_pool_count, which is also the next index.
func (p *Pool) count() int { return len(p.constants) + 1 }

func (p *Pool) add(constant []byte) int {
	index := p.count()
	p.constants = append(p.constants, constant)
	if len(constant) > 0 && (constant[0] == longTag || constant[0] == doubleTag) {
		p.constants = append(p.constants, nil)
	}
	return index
}

func (p *Pool) appendTo(out []byte) []byte {
	out = appendU2(out, p.count())
	for _, constant := range p.constants {
		out = append(out, constant...)
	}
	return out
}

// content returns what follows a constant's tag, or nil if it has another.
func (p *Pool) content(index int, tag byte) []byte {
	if index < 1 || index >= p.count() {
		return nil
	}
	if constant := p.constants[index-1]; len(constant) >= 3 && constant[0] == tag {
		return constant[1:]
	}
	return nil
}

func (p *Pool) text(index int) string {
	if content := p.content(index, utf8Tag); content != nil {
		return string(content[2:])
	}
	return ""
}

// follow returns the first index in a constant, or 0.
func (p *Pool) follow(index int, tag byte) int {
	if content := p.content(index, tag); content != nil {
		return int(be.Uint16(content))
	}
	return 0
}

func (p *Pool) className(index int) string { return p.text(p.follow(index, classTag)) }

func (p *Pool) addText(text string) int {
	return p.add(append(appendU2([]byte{utf8Tag}, len(text)), text...))
}

// Class adds a class, named as in "java/lang/Object".
func (p *Pool) Class(name string) int { return p.add(appendU2([]byte{classTag}, p.addText(name))) }

// Literal adds a string.
func (p *Pool) Literal(text string) int { return p.add(appendU2([]byte{stringTag}, p.addText(text))) }

// Long adds a long.
func (p *Pool) Long(value uint64) int { return p.add(be.AppendUint64([]byte{longTag}, value)) }

// Field adds a reference to a field.
func (p *Pool) Field(class, name, descriptor string) int {
	return p.addMember(fieldTag, class, name, descriptor)
}

// Method adds a reference to a method of a class.
func (p *Pool) Method(class, name, descriptor string) int {
	return p.addMember(methodTag, class, name, descriptor)
}

func (p *Pool) addMember(tag byte, class, name, descriptor string) int {
	nameAndType := p.add(appendU2([]byte{nameAndTypeTag}, p.addText(name), p.addText(descriptor)))
	return p.add(appendU2([]byte{tag}, p.Class(class), nameAndType))
}

package classfile

// reader yields zeros once it has run out of data.
type reader struct {
	data   []byte
	at     int
	failed bool
}

func (r *reader) take(n int) []byte {
	if r.failed || n > len(r.data)-r.at {
		r.failed = true
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

func (r *reader) number(size int) (value int) {
	for _, b := range r.take(size) {
		value = value<<8 | int(b)
	}
	return value
}

func (r *reader) u1() int { return r.number(1) }
func (r *reader) u2() int { return r.number(2) }
func (r *reader) u4() int { return r.number(4) }

// complete reports whether exactly the data was read.
func (r *reader) complete() bool { return !r.failed && r.at == len(r.data) }

func appendU2(out []byte, values ...int) []byte {
	for _, value := range values {
		out = be.AppendUint16(out, uint16(value))
	}
	return out
}

func appendSized(out, content []byte) []byte {
	return append(be.AppendUint32(out, uint32(len(content))), content...)
}

// readList reads a count and that many items.
func readList[T any](in *reader, read func(*reader) T) (items []T) {
	for count := in.u2(); count > 0 && !in.failed; count-- {
		items = append(items, read(in))
	}
	return items
}

type attribute struct {
	name    int
	content []byte
}

func readAttribute(in *reader) attribute { return attribute{in.u2(), in.take(in.u4())} }

func appendAttributes(out []byte, attributes []attribute) []byte {
	out = appendU2(out, len(attributes))
	for _, a := range attributes {
		out = appendSized(appendU2(out, a.name), a.content)
	}
	return out
}

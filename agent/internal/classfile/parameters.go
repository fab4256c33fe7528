package classfile

import "slices"

const parametersAttribute = "MethodParameters"

// Parameter is a row of a MethodParameters attribute.
type Parameter struct {
	Name  string // empty if it has none
	Flags int
}

// LostParameters reports whether the file names the attribute MethodParameters, and no method has it.
func (c *Class) LostParameters() bool {
	has := func(m *Member) bool { return c.find(m, parametersAttribute) != nil }
	return c.findText(parametersAttribute) != 0 && !slices.ContainsFunc(c.Methods, has)
}

// RestoreParameters gives a method its MethodParameters again. It uses only constants that the
// file has: HotSpot may move new ones, and older releases do not then correct this attribute.
func (c *Class) RestoreParameters(name, descriptor string, parameters []Parameter) {
	content := []byte{byte(len(parameters))}
	for _, p := range parameters {
		content = appendU2(content, c.findText(p.Name), p.Flags)
	}
	for _, m := range c.Methods {
		if m.Name == name && m.Descriptor == descriptor {
			m.attributes = append(m.attributes, attribute{c.findText(parametersAttribute), content})
		}
	}
}

// findText returns 0 for an empty text, and for one that the pool lacks.
func (p *Pool) findText(text string) int {
	for index := 1; index < p.count() && text != ""; index++ {
		if content := p.content(index, utf8Tag); content != nil && string(content[2:]) == text {
			return index
		}
	}
	return 0
}

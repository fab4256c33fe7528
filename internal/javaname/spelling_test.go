package javaname_test

import (
	"testing"
	"unicode/utf8"

	"github.com/heaptap/heaptap/internal/javaname"
)

func TestNames(t *testing.T) {
	for _, c := range []struct{ internal, source, jcmd, stable string }{
		{"java/util/Map$Entry", "java.util.Map$Entry", "java.util.Map$Entry", "java.util.Map$Entry"},
		{"Ljava/lang/String;", "java.lang.String", "java.lang.String", "java.lang.String"},
		{"[[Ljava/lang/String;", "java.lang.String[][]", "[[Ljava.lang.String;", "java.lang.String[][]"},
		{"[B", "byte[]", "[B", "byte[]"},
		{"B", "B", "B", "B"},
		{"[LB;", "B[]", "[LB;", "B[]"},
		{"Leak", "Leak", "Leak", "Leak"},
		{"a/B$1", "a.B$1", "a.B$1", "a.B$1"},
		{"La/B$$Lambda$1;", "a.B$$Lambda$1", "a.B$$Lambda$1", "a.B$$Lambda"},
		{"La/B$$Lambda$1/471910020;", "a.B$$Lambda$1/471910020", "a.B$$Lambda$1/471910020", "a.B$$Lambda"},
		{"a/B$$Lambda$14+0x00007f41b8000a08", "a.B$$Lambda$14/0x00007f41b8000a08", "a.B$$Lambda$14/0x00007f41b8000a08", "a.B$$Lambda"},
		{"[La/B$$Lambda.0x0a08;", "a.B$$Lambda/0x0a08[]", "[La.B$$Lambda/0x0a08;", "a.B$$Lambda[]"},
		{"java/lang/invoke/LambdaForm$MH+0x0400", "java.lang.invoke.LambdaForm$MH/0x0400", "java.lang.invoke.LambdaForm$MH/0x0400", "java.lang.invoke.LambdaForm$MH"},
		{"a/B+1", "a.B+1", "a.B+1", "a.B+1"},
		{"漢/\xED\xA0\x81\xED\xB0\x80\xC0\x80", "漢.\U00010400\x00", "漢.\U00010400\x00", "漢.\U00010400\x00"},
		{"a\xED\xA0\x81b\xFF", "a\uFFFDb\uFFFD", "a\uFFFDb\uFFFD", "a\uFFFDb\uFFFD"},
	} {
		source := javaname.Source(c.internal)
		if jcmd, stable := javaname.Jcmd(source), javaname.Stable(source); source != c.source || jcmd != c.jcmd || stable != c.stable {
			t.Errorf("%q gives %q, %q and %q", c.internal, source, jcmd, stable)
		}
		if back := javaname.Source(c.jcmd); back != c.source {
			t.Errorf("jcmd's %q gives %q", c.jcmd, back)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("[La/B$$Lambda$1+0x0a08;")
	f.Add("\xED\xA0\x81\xED\xB0\x80")
	f.Fuzz(func(t *testing.T, internal string) {
		source := javaname.Source(internal)
		if !utf8.ValidString(source + javaname.Jcmd(source) + javaname.Stable(source)) {
			t.Errorf("%q gives invalid UTF-8", internal)
		}
	})
}

package classfile

import (
	"bytes"
	"math"
	"testing"
)

func classWith(t testing.TB, instructions []byte) []byte {
	t.Helper()
	c := New(Public, "a/B")
	c.AddField(Static, "field", "J")
	c.Long(1)
	c.AddMethod(Static, "run", "()V", instructions)
	file, err := c.Bytes()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func edited(file []byte) ([]byte, error) {
	c, err := Parse(file)
	if err != nil {
		return nil, err
	}
	for _, m := range c.Methods {
		c.Annotations(m)
		if err := c.CallAtEntry(m, "a/Counter", "count", 7); err != nil {
			return nil, err
		}
	}
	return c.Bytes()
}

func TestLongestMethod(t *testing.T) {
	for size, fits := range map[int]bool{math.MaxUint16 - prologueSize: true, math.MaxUint16 - prologueSize + 1: false} {
		if _, err := edited(classWith(t, make([]byte, size))); (err == nil) != fits {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestCutFilesAreRefused(t *testing.T) {
	file := classWith(t, []byte{Return})
	for size := range file {
		if _, err := Parse(file[:size]); err == nil {
			t.Errorf("%d of %d bytes were accepted", size, len(file))
		}
	}
}

// Another agent may hand back a class that has been edited.
func FuzzSecondEditChangesNothing(f *testing.F) {
	f.Add(classWith(f, []byte{Return}))
	f.Fuzz(func(t *testing.T, file []byte) {
		once, err := edited(file)
		if err != nil {
			return
		}
		if twice, err := edited(once); err != nil || !bytes.Equal(once, twice) {
			t.Errorf("%x became %x: %v", once, twice, err)
		}
	})
}

package hooked

import (
	"errors"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/hook"
)

// witnesses is one small object of each kind that has its own rule for its size.
type witnesses []hook.Witness

func (all *witnesses) make(t *jvmti.Thread) error {
	text, err := t.NewString("int")
	if err != nil {
		return err
	}
	class, err := t.GetObjectClass(text)
	if err != nil {
		return err
	}
	// For any other class, JDK 8's JVMTI gives the size of the Klass and not that of the mirror.
	mirror, mirrorErr := t.CallStatic("java/lang/Class", "getPrimitiveClass", "(Ljava/lang/String;)Ljava/lang/Class;", text)
	bytes, bytesErr := t.NewByteArray(37)
	longs, longsErr := t.NewLongArray(5)
	texts, textsErr := t.NewObjectArray(9, class, text)
	if err := errors.Join(mirrorErr, bytesErr, longsErr, textsErr); err != nil {
		return err
	}
	for object, w := range map[jvmti.Object]hook.Witness{
		text:   {Class: "java/lang/String", Field: "value"},
		mirror: {Class: "java/lang/Class"},
		bytes:  {Class: "[B"},
		longs:  {Class: "[J"},
		texts:  {Class: "[Ljava/lang/String;", Element: "java/lang/String"},
	} {
		if w.Size, err = t.GetObjectSize(object); err != nil {
			return err
		}
		if w.Handle, err = t.NewGlobalRef(object); err != nil {
			return err
		}
		w.Refresh = func() { refresh(t, w) }
		*all = append(*all, w)
	}
	return nil
}

// refresh has the JVM load a witness's references. That waits out a pause, and has ZGC bring them
// up to date. A failure shows as a witness that still cannot be read.
func refresh(t *jvmti.Thread, w hook.Witness) {
	_, _ = t.GetObjectSize(w.Handle)
	if w.Element != "" {
		_ = t.InFrame(func() error {
			_, err := t.GetObjectArrayElement(w.Handle, 0)
			return err
		})
	}
}

func (all *witnesses) release(t *jvmti.Thread) {
	for _, w := range *all {
		// It fails only if the JVM has gone.
		_ = t.DeleteGlobalRef(w.Handle)
	}
}

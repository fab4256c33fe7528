package heapwalk

import (
	"errors"
	"maps"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/census"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

// taggedClasses is the classes of one walk. A class's tag is its index; a loader's is below zero.
type taggedClasses struct {
	t       *jvmti.Thread
	byTag   []*snapshot.Class
	loaders []string // class names, by -tag-1

	// Filled as references need them, after the collection: a handle keeps its class alive.
	handles map[int64]jvmti.Object
	shapes  map[int64]*shape
	fields  map[fieldKey]*snapshot.Field
}

// shape is what decides the indices of a class's fields.
type shape struct {
	tag        int64
	super      *shape
	fields     []jvmti.Field
	inherited  int           // how many fields its superclasses have
	interfaces map[int64]int // every interface that it implements, with that interface's field count
	referent   snapshot.FieldKind
}

type fieldKey struct {
	owner int64
	index int
	kind  snapshot.FieldKind
}

var (
	arrayElement = &snapshot.Field{Kind: snapshot.ArrayElement}
	unknownField = &snapshot.Field{Kind: snapshot.UnknownField}

	referentKinds = map[string]snapshot.FieldKind{
		"java.lang.ref.SoftReference":    snapshot.SoftReferent,
		"java.lang.ref.WeakReference":    snapshot.WeakReferent,
		"java.lang.ref.PhantomReference": snapshot.PhantomReferent,
		"java.lang.ref.FinalReference":   snapshot.PhantomReferent,
	}
)

func tagClasses(t *jvmti.Thread) (*taggedClasses, error) {
	c := &taggedClasses{t: t, byTag: []*snapshot.Class{nil}, shapes: map[int64]*shape{}, fields: map[fieldKey]*snapshot.Field{}}
	return c, t.InFrame(func() error {
		handles, err := t.GetLoadedClasses()
		for i := 0; i < len(handles) && err == nil; i++ {
			err = c.tag(handles[i])
		}
		return err
	})
}

func (c *taggedClasses) tag(handle jvmti.Object) error {
	name, err := c.t.ClassName(handle)
	if err != nil {
		return err
	}
	class := &snapshot.Class{Name: javaname.Source(name)}
	if class.LoaderID, err = c.loaderOf(handle); err != nil {
		return err
	}
	if class.LoaderID != 0 {
		class.Loader = c.loaders[class.LoaderID-1]
	}
	class.JDK = census.IsJDKLoader(class.Loader)
	c.byTag = append(c.byTag, class)
	return c.t.SetTag(handle, int64(len(c.byTag)-1))
}

func (c *taggedClasses) loaderOf(class jvmti.Object) (id uint64, err error) {
	loader, err := c.t.GetClassLoader(class)
	if err != nil || loader == 0 {
		return 0, err
	}
	tag, err := c.t.GetTag(loader)
	if err != nil || tag != 0 {
		return uint64(-tag), err
	}
	loaderClass, err := c.t.GetObjectClass(loader)
	if err != nil {
		return 0, err
	}
	name, err := c.t.ClassName(loaderClass)
	if err != nil {
		return 0, err
	}
	c.loaders = append(c.loaders, javaname.Source(name))
	return uint64(len(c.loaders)), c.t.SetTag(loader, -int64(len(c.loaders)))
}

// field names the field that a heap reference gives by its index. JVMTI counts the fields of all
// the class's interfaces first, then those of its superclasses from the top, then its own.
func (c *taggedClasses) field(tag int64, index int, static bool) (*snapshot.Field, error) {
	if err := c.findHandles(); err != nil {
		return nil, err
	}
	class, err := c.shapeOf(tag)
	if errors.Is(err, errClassGone) || errors.Is(err, jvmti.ErrClassNotPrepared) {
		return unknownField, nil
	}
	if err != nil {
		return nil, err
	}
	for _, count := range class.interfaces {
		index -= count
	}
	owner := class
	for owner.super != nil && index < owner.inherited {
		owner = owner.super
	}
	if index -= owner.inherited; index < 0 || index >= len(owner.fields) {
		return unknownField, nil
	}

	kind := class.referent
	if static {
		kind = snapshot.StaticField
	} else if c.byTag[owner.tag].Name != "java.lang.ref.Reference" {
		kind = snapshot.InstanceField
	}
	return c.namedField(owner, index, kind)
}

func (c *taggedClasses) namedField(owner *shape, index int, kind snapshot.FieldKind) (*snapshot.Field, error) {
	key := fieldKey{owner.tag, index, kind}
	if field, ok := c.fields[key]; ok {
		return field, nil
	}
	name, err := c.t.GetFieldName(c.handles[owner.tag], owner.fields[index])
	if kind != snapshot.StaticField && name != "referent" {
		kind = snapshot.InstanceField
	}
	class := c.byTag[owner.tag]
	c.fields[key] = &snapshot.Field{Owner: class.Name, Name: javaname.DecodeModifiedUTF8(name), Kind: kind, JDK: class.JDK}
	return c.fields[key], err
}

var errClassGone = errors.New("the class was unloaded during the walk")

func (c *taggedClasses) findHandles() error {
	if c.handles != nil {
		return nil
	}
	c.handles = make(map[int64]jvmti.Object, len(c.byTag))
	handles, err := c.t.GetLoadedClasses()
	for i := 0; i < len(handles) && err == nil; i++ {
		var tag int64
		if tag, err = c.t.GetTag(handles[i]); tag != 0 {
			c.handles[tag] = handles[i]
		}
	}
	return err
}

func (c *taggedClasses) shapeOf(tag int64) (*shape, error) {
	if known, ok := c.shapes[tag]; ok {
		return known, nil
	}
	handle, ok := c.handles[tag]
	if !ok {
		return nil, errClassGone
	}
	fields, err := c.t.GetClassFields(handle)
	if err != nil {
		return nil, err
	}
	s := &shape{tag: tag, fields: fields, interfaces: map[int64]int{}, referent: referentKinds[c.byTag[tag].Name]}
	if err := errors.Join(c.addSuperclass(s, handle), c.addInterfaces(s, handle)); err != nil {
		return nil, err
	}
	c.shapes[tag] = s
	return s, nil
}

func (c *taggedClasses) shapeOfHandle(handle jvmti.Object) (*shape, error) {
	tag, err := c.t.GetTag(handle)
	if err != nil {
		return nil, err
	}
	return c.shapeOf(tag)
}

func (c *taggedClasses) addSuperclass(s *shape, handle jvmti.Object) error {
	super, err := c.t.GetSuperclass(handle)
	if err != nil || super == 0 {
		return err
	}
	if s.super, err = c.shapeOfHandle(super); err != nil {
		return err
	}
	s.inherited = s.super.inherited + len(s.super.fields)
	s.referent = max(s.referent, s.super.referent)
	maps.Copy(s.interfaces, s.super.interfaces)
	return nil
}

func (c *taggedClasses) addInterfaces(s *shape, handle jvmti.Object) error {
	interfaces, err := c.t.GetImplementedInterfaces(handle)
	if err != nil {
		return err
	}
	for _, handle := range interfaces {
		implemented, err := c.shapeOfHandle(handle)
		if err != nil {
			return err
		}
		s.interfaces[implemented.tag] = len(implemented.fields)
		maps.Copy(s.interfaces, implemented.interfaces)
	}
	return nil
}

package calls

import (
	"errors"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/classfile"
	"github.com/heaptap/heaptap/internal/javaname"
)

// EditClass handles a ClassFileLoadHook event. name is empty if the loader gave none.
// It holds no lock while it calls the JVM, since a loader may load other classes meanwhile.
func EditClass(t *jvmti.Thread, name string) {
	var class *classfile.Class
	file, err := hookedFile(t)
	if err == nil {
		class, err = classfile.Parse(file)
	}
	if err == nil {
		name, err = class.Name, edit(t, class)
	}
	if err != nil {
		tally.refuseClass(name, err)
	}
}

func edit(t *jvmti.Thread, class *classfile.Class) error {
	restored := restoreParameters(t, class)
	edited := insertCounts(t, class)
	if len(edited) == 0 && !restored {
		return nil
	}
	file, err := class.Bytes()
	if err == nil {
		err = replaceHookedFile(t, file)
	}
	if err == nil {
		tally.confirm(edited)
	}
	return err
}

// restoreParameters puts back the names of parameters, which frameworks bind by. Older JDKs leave
// them out of the file that they make for a retransformation.
func restoreParameters(t *jvmti.Thread, class *classfile.Class) bool {
	loaded, err := redefinedClass(t)
	if err != nil || loaded == 0 || !class.LostParameters() {
		return false
	}
	// Where reflection fails, the application could not have read the names either.
	return t.InFrame(func() error { return t.EachParameterList(loaded, class.RestoreParameters) }) == nil
}

func insertCounts(t *jvmti.Thread, class *classfile.Class) (edited []overload) {
	named := tally.namedIn(class.Name)
	if len(named) == 0 {
		return nil
	}
	loader, err := hookedLoader(t)
	if err == nil {
		err = checkLoader(t, loader)
	}
	if err != nil {
		tally.refuseClass(class.Name, err)
		return nil
	}
	unmarkedIntrinsics := !t.OffersVersion(9)
	for _, name := range named {
		methods := declared(class, name.Name)
		if len(methods) == 0 {
			tally.refuse(overload{Method: name}, errors.New("its class declares no such method; for an inherited one, name the superclass"))
		}
		for _, m := range methods {
			o := overload{name, m.Descriptor}
			err := checkCountable(class, m, unmarkedIntrinsics)
			if err == nil {
				err = insertCount(class, m, o)
			}
			if err != nil {
				tally.refuse(o, err)
			} else {
				edited = append(edited, o)
			}
		}
	}
	return edited
}

func insertCount(class *classfile.Class, m *classfile.Member, o overload) error {
	slot, err := tally.slot(o)
	if err != nil {
		return err
	}
	return class.CallAtEntry(m, counterClass, counterMethod, int16(slot*counterSize))
}

// declared returns the overloads of a name. It leaves out the compiler's bridges to them, which
// would make one call count twice.
func declared(class *classfile.Class, name string) []*classfile.Member {
	var written, bridges []*classfile.Member
	for _, m := range class.Methods {
		switch {
		case javaname.DecodeModifiedUTF8(m.Name) != name:
		case m.Flags&classfile.Bridge != 0:
			bridges = append(bridges, m)
		default:
			written = append(written, m)
		}
	}
	if len(written) == 0 {
		return bridges
	}
	return written
}

func checkCountable(class *classfile.Class, m *classfile.Member, unmarkedIntrinsics bool) error {
	switch {
	case m.Flags&classfile.Native != 0:
		return errors.New("it is native; name a method that calls it")
	case m.Flags&classfile.Abstract != 0:
		return errors.New("it is abstract; name the classes that implement it")
	case slices.ContainsFunc(class.Annotations(m), marksIntrinsic),
		unmarkedIntrinsics && slices.Contains(strings.Fields(java8Intrinsics[class.Name]), m.Name):
		return errors.New("it is an intrinsic, whose bytecodes the JVM may skip; name a method that calls it")
	case m.Name == "finalize" && m.Descriptor == "()V" && class.IsEmpty(m):
		return errors.New("it is an empty finalizer, which the JVM never calls")
	}
	return nil
}

func marksIntrinsic(annotation string) bool {
	return annotation == "Ljdk/internal/vm/annotation/IntrinsicCandidate;" || annotation == "Ljdk/internal/HotSpotIntrinsicCandidate;"
}

const bitIntrinsics = "numberOfLeadingZeros numberOfTrailingZeros bitCount reverseBytes "

// java8Intrinsics has the intrinsics with bytecodes in JDK 8, where no annotation marks them.
var java8Intrinsics = map[string]string{
	"java/lang/Object":         "<init>",
	"java/lang/Math":           "abs sin cos tan atan2 sqrt log log10 pow exp min max addExact subtractExact multiplyExact incrementExact decrementExact negateExact",
	"java/lang/Boolean":        "valueOf booleanValue",
	"java/lang/Byte":           "valueOf byteValue",
	"java/lang/Character":      "valueOf charValue reverseBytes",
	"java/lang/Short":          "valueOf shortValue reverseBytes",
	"java/lang/Integer":        bitIntrinsics + "valueOf intValue toString",
	"java/lang/Long":           bitIntrinsics + "valueOf longValue",
	"java/lang/Float":          "valueOf floatValue floatToIntBits",
	"java/lang/Double":         "valueOf doubleValue doubleToLongBits",
	"java/lang/String":         "<init> compareTo indexOf equals",
	"java/lang/StringBuilder":  "<init> append toString",
	"java/lang/StringBuffer":   "<init> append toString",
	"java/lang/ref/Reference":  "get",
	"java/lang/reflect/Method": "invoke",
	"java/math/BigInteger":     "multiplyToLen implMultiplyToLen implSquareToLen implMulAdd implMontgomeryMultiply implMontgomerySquare",
	"java/nio/Buffer":          "checkIndex",
	"java/util/Arrays":         "copyOf copyOfRange equals",
	"sun/misc/Unsafe":          "getAndAddInt getAndAddLong getAndSetInt getAndSetLong getAndSetObject",

	"sun/nio/cs/ISO_8859_1$Encoder":               "encodeISOArray",
	"sun/security/provider/DigestBase":            "implCompressMultiBlock implCompressMultiBlock0",
	"sun/security/provider/SHA":                   "implCompress implCompress0",
	"sun/security/provider/SHA2":                  "implCompress implCompress0",
	"sun/security/provider/SHA5":                  "implCompress implCompress0",
	"com/sun/crypto/provider/AESCrypt":            "implEncryptBlock implDecryptBlock",
	"com/sun/crypto/provider/CipherBlockChaining": "implEncrypt implDecrypt",
	"com/sun/crypto/provider/GHASH":               "processBlocks",
}

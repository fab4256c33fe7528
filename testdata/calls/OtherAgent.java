import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;

/** A Java agent that sees a class after heaptap has edited it, and hands that file back. */
public class OtherAgent implements ClassFileTransformer {
    static Instrumentation instrumentation;
    static volatile byte[] lastSeen;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
        given.addTransformer(new OtherAgent(), true);
    }

    @Override public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] file) {
        if ("a/Pool".equals(name)) lastSeen = file.clone();
        return null;
    }

    static void redefineAsLastSeen(Class<?> type) throws Exception {
        instrumentation.redefineClasses(new ClassDefinition(type, lastSeen));
    }
}

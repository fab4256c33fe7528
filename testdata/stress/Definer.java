import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** A loader of one class, which may have any name that the JVM allows. */
class Definer extends ClassLoader {
    private static final Unsafe UNSAFE = unsafe();

    /** Defines the class in a new loader, and returns a chain of its instances. */
    static Object instances(String name, int count) throws Exception {
        byte[] file = classFile(name);
        Class<?> defined = new Definer().defineClass(null, file, 0, file.length);
        Field next = defined.getField("next");
        Object chain = null;
        for (int i = 0; i < count; i++) {
            Object instance = UNSAFE.allocateInstance(defined);
            next.set(instance, chain);
            chain = instance;
        }
        return chain;
    }

    /** The bytes of "public class NAME { public Object next; }", less its constructor. */
    private static byte[] classFile(String name) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        String[] texts = {name, "java/lang/Object", "next", "Ljava/lang/Object;"};
        out.writeInt(0xCAFEBABE);
        out.writeInt(52);
        out.writeShort(texts.length + 3);
        for (String text : texts) {
            out.writeByte(1);
            out.writeUTF(text);
        }
        for (int text = 1; text <= 2; text++) {
            out.writeByte(7);
            out.writeShort(text);
        }
        int[] header = {0x21, 5, 6, 0}, fields = {1, 1, 3, 4, 0}, methodsAndAttributes = {0, 0};
        for (int[] part : new int[][] {header, fields, methodsAndAttributes}) {
            for (int value : part) {
                out.writeShort(value);
            }
        }
        return bytes.toByteArray();
    }

    private static Unsafe unsafe() {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}

import java.lang.reflect.Field;
import sun.misc.Unsafe;

/**
 * Ends a chain with an object of the wrong class, as a deserializer can that writes through Unsafe.
 * That object has a number where a link has its reference.
 */
public class Mistyped {
    static class Link {
        Link next;
    }

    static class Special extends Link {
        Special other;
    }

    static class Numeric {
        int a = 0x77777777, b = 0x77777777, c = 0x77777777;
    }

    static Link chain = new Link();

    public static void main(String[] args) throws Exception {
        Link last = chain;
        for (int i = 1; i < 100; i++) {
            last = last.next = i % 2 == 0 ? new Link() : new Special();
        }
        Field theUnsafe = Unsafe.class.getDeclaredField("theUnsafe");
        theUnsafe.setAccessible(true);
        Unsafe unsafe = (Unsafe) theUnsafe.get(null);
        unsafe.putObject(last, unsafe.objectFieldOffset(Link.class.getDeclaredField("next")), new Numeric());
        last = null;
        System.gc();
        System.out.println("ok");
    }
}

import java.io.DataInputStream;

/**
 * Loads and drops classes of two layouts while collections run back to back. A new class gets the
 * address of one that has just been unloaded, and has a number where that one had a reference.
 */
public class Reloading {
    public static class Linked {
        Object loader = getClass().getClassLoader();
    }

    public static class Numeric {
        int a = 0x77777777, b = 0x77777777, c = 0x77777777;
    }

    static class Loader extends ClassLoader {
        Object instanceOf(byte[] code) throws Exception {
            return defineClass(null, code, 0, code.length).getConstructor().newInstance();
        }
    }

    static final Object[][] recent = new Object[16][16];
    static final Object[] ballast = new Object[1 << 20];

    static byte[] code(String name) throws Exception {
        try (DataInputStream in = new DataInputStream(Reloading.class.getResourceAsStream(name + ".class"))) {
            byte[] code = new byte[in.available()];
            in.readFully(code);
            return code;
        }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < ballast.length; i++) {
            ballast[i] = new Object();
        }
        Thread collector = new Thread(() -> {
            for (int i = 0; i < Integer.parseInt(args[0]); i++) {
                System.gc();
            }
        });
        collector.start();
        byte[][] codes = {code("Reloading$Linked"), code("Reloading$Numeric")};
        for (int i = 0; collector.isAlive() || i < 256; i++) {
            recent[i / 16 % 16][i % 16] = new Loader().instanceOf(codes[Integer.bitCount(i % 256) % 2]);
            if (i % 8 == 0) {
                Thread.sleep(1);
            }
        }
        System.gc();
        System.gc();
        System.out.println("ok");
    }
}

import java.util.Arrays;

/** Allocates a huge object array over memory that held junk, while collections run back to back. */
public class Clearing {
    static final int LENGTH = 24 << 20;
    static final Kept[] kept = new Kept[100_000];
    static volatile Object sink;

    static final class Kept {}

    public static void main(String[] args) throws Exception {
        Arrays.setAll(kept, i -> new Kept());
        Thread collector = new Thread(() -> {
            for (;;) {
                System.gc();
            }
        });
        collector.setDaemon(true);
        collector.start();
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            long[] junk = new long[LENGTH];
            Arrays.fill(junk, 0x5555_5555_5555_5555L);
            junk = null;
            System.gc();
            sink = new Clearing[LENGTH];
            sink = null;
            System.gc();
        }
        System.out.println("ok");
    }
}

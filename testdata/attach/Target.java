import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.List;

/**
 * A JVM to attach to. It prints "ready", then answers each line of stdin with "ok":
 *
 * <pre>
 * hold N     keep N more objects of class Target$Held
 * gc         System.gc()
 * collect    start a thread that allocates and calls System.gc() without end
 * soft       reply whether a softly reachable object is still there
 * committed  reply with the heap's committed size
 * </pre>
 */
public class Target {
    static class Held {
        long a, b;
    }

    static final List<Held> held = new ArrayList<>();
    static final SoftReference<Object> soft = new SoftReference<>(new byte[1024]);
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = in.readLine()) != null; ) {
            System.out.println("ok ".concat(String.valueOf(run(line.split(" ")))));
        }
    }

    static Object run(String[] words) {
        switch (words[0]) {
            case "hold":
                for (int i = Integer.parseInt(words[1]); i > 0; i--) {
                    held.add(new Held());
                }
                return held.size();
            case "gc":
                System.gc();
                return "";
            case "collect":
                Thread collector = new Thread(Target::collectForever);
                collector.setDaemon(true);
                collector.start();
                return "";
            case "soft":
                return soft.get() != null;
            case "committed":
                return Runtime.getRuntime().totalMemory();
            default:
                throw new IllegalArgumentException(words[0]);
        }
    }

    static void collectForever() {
        while (true) {
            for (int i = 0; i < 20_000; i++) {
                sink = new byte[200];
            }
            System.gc();
        }
    }
}

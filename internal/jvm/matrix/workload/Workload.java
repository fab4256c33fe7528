import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;

/**
 * Holds known numbers of objects of every shape that a collector treats differently, among garbage
 * of the same classes. It prints "ready", then answers each line of stdin with "ok":
 *
 * <pre>
 * grow      keep one more batch, and drop another
 * sprout    keep a batch of plain objects and arrays, whose garbage any collection can free
 * shrink    drop the oldest batch, which leaves holes in old data
 * counts    reply with CLASS=COUNT for what is strongly held
 * gc        System.gc(), then wait for finalizers
 * </pre>
 *
 * The property "objects" sets the number of plain objects in a batch.
 */
public class Workload {
    static final int OBJECTS = Integer.getInteger("objects", 40_000);
    // Longer than any collector's slice of an array, and than half of a region or a small page.
    static final int SLICED = 20_000, HUMONGOUS = 600_000;

    static final List<Batch> batches = new ArrayList<>();
    static volatile Object sink;

    static class Plain {
        Plain next;
        Leaf leaf;
    }

    static class Leaf {
        long a;
        int b;
    }

    static class Bare {}

    static class Element {}

    /** Its arrays all have one size, which the JVM's histogram therefore tells. */
    static class Humongous {}

    static class Weak extends WeakReference<Object> {
        Weak(Object referent) { super(referent); }
    }

    static class Soft extends SoftReference<Object> {
        Soft(Object referent) { super(referent); }
    }

    static class WeakAndStrong {}

    static class WeakOnly {}

    static class SoftOnly {}

    static class Finalizable {
        @Override
        protected void finalize() { sink = null; }
    }

    /** Dropped at once, so that a collection finds it alive only for its finalizer. */
    static class Doomed extends Finalizable {
        final Doomed[] baggage = new Doomed[1];
    }

    static class OnStack {}

    static class Capturing {
        static IntSupplier of(int captured) { return () -> captured; }
    }

    /** Defined anew by every Loader. */
    public static class Guest {
        static Object statics = new Object();
    }

    static class Loader extends ClassLoader {
        static final byte[] GUEST = read("Workload$Guest.class");

        final Class<?> guest = defineClass("Workload$Guest", GUEST, 0, GUEST.length);
    }

    static byte[] read(String resource) {
        try (InputStream in = Workload.class.getResourceAsStream(resource)) {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            for (int b; (b = in.read()) >= 0; ) {
                out.write(b);
            }
            return out.toByteArray();
        } catch (java.io.IOException e) {
            throw new IllegalStateException(e);
        }
    }

    static class Batch {
        final List<Object> held = new ArrayList<>();
        final Map<String, Integer> counts = new TreeMap<>();
        final List<Thread> parked = new ArrayList<>();
        volatile boolean released;

        Batch() {
            addPlain();
            addArrays();
            for (int i = 0; i < 300; i++) {
                hold(Capturing.of(i));
            }
        }

        <T> T count(T object) {
            counts.merge(object.getClass().getName(), 1, Integer::sum);
            return object;
        }

        <T> T hold(T object) {
            held.add(object);
            return count(object);
        }

        void addPlain() {
            Plain chain = null;
            for (int i = 0; i < OBJECTS; i++) {
                Plain plain = count(new Plain());
                plain.leaf = count(new Leaf());
                plain.next = chain;
                chain = plain;
                if (i % 100 == 99 || i == OBJECTS - 1) {
                    held.add(chain);
                    hold(new Bare());
                    chain = null;
                }
                sink = i % 2 == 0 ? new Plain() : new Leaf();
            }
        }

        // The JDK has a few float, int and double arrays of its own, so those have no known count.
        void addArrays() {
            for (int length = 0; length < 500; length++) {
                held.add(new float[length % 50]);
                held.add(new int[length]); // what older JDKs make their fillers of
                hold(new Element[length % 7]);
                hold(new Element[length % 2][]);
            }
            held.add(new double[HUMONGOUS]);
            Element[] sliced = hold(new Element[SLICED]);
            for (int i = 0; i < SLICED; i += 7) {
                sliced[i] = count(new Element());
            }
            Humongous[] humongous = hold(new Humongous[HUMONGOUS]);
            for (int i = 0; i < HUMONGOUS; i += 97) {
                humongous[i] = count(new Humongous());
            }
        }

        void addReferences() {
            for (int i = 0; i < 500; i++) {
                hold(new Weak(hold(new WeakAndStrong())));
                hold(new Weak(new WeakOnly()));
                hold(new Soft(new SoftOnly()));
            }
        }

        void addLoaders() throws Exception {
            for (int i = 0; i < 10; i++) {
                Constructor<?> guest = hold(new Loader()).guest.getConstructor();
                for (int n = 0; n <= i; n++) {
                    hold(guest.newInstance());
                }
            }
        }

        // These outlive their batch by a collection or more, so they have no known count.
        void addLingering() throws Exception {
            for (int i = 0; i < 100; i++) {
                held.add(new Finalizable());
                sink = new Doomed();
            }
            if (Double.parseDouble(System.getProperty("java.specification.version")) < 21) {
                return;
            }
            Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
            for (int i = 0; i < 50; i++) {
                int depth = i;
                parked.add((Thread) start.invoke(null, (Runnable) () -> park(depth)));
            }
            for (Thread thread : parked) {
                while (thread.getState() != Thread.State.WAITING) {
                    Thread.sleep(1);
                }
            }
        }

        void park(int depth) {
            OnStack local = new OnStack();
            if (depth > 0) {
                park(depth - 1);
            }
            while (!released) {
                LockSupport.park();
            }
            sink = local;
        }

        void release() throws InterruptedException {
            released = true;
            for (Thread thread : parked) {
                LockSupport.unpark(thread);
                thread.join();
            }
        }
    }

    static String counts() {
        Map<String, Integer> totals = new TreeMap<>();
        for (Batch batch : batches) {
            batch.counts.forEach((name, count) -> totals.merge(name, count, Integer::sum));
        }
        StringBuilder reply = new StringBuilder();
        totals.forEach((name, count) -> reply.append(' ').append(name).append('=').append(count));
        return reply.toString();
    }

    /** Carries out a command, and returns what follows "ok" in the answer. */
    protected String run(String command) throws Exception {
        switch (command) {
            case "grow":
                Batch batch = new Batch();
                batch.addReferences();
                batch.addLoaders();
                batch.addLingering();
                batches.add(batch);
                Batch dropped = new Batch();
                dropped.addReferences();
                dropped.addLoaders();
                break;
            case "sprout":
                batches.add(new Batch());
                break;
            case "shrink":
                batches.remove(0).release();
                break;
            case "counts":
                return counts();
            case "gc":
                System.gc();
                System.runFinalization();
                break;
            default:
                throw new IllegalArgumentException("unknown command: " + command);
        }
        sink = null;
        return "";
    }

    protected void serve() throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = in.readLine()) != null; ) {
            System.out.println("ok" + run(line));
        }
    }

    public static void main(String[] args) throws Exception {
        new Workload().serve();
    }
}

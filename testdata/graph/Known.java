import java.io.*;
import java.lang.ref.*;
import java.lang.reflect.Method;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** Holds a graph of known shape, and takes commands on stdin. Each is answered with a line that starts with "ok". */
public class Known {
    static class Base { Object inherited; }

    /** Nodes have different shapes around them, so that no two could be swapped unnoticed. */
    static final class Node extends Base {
        Node left, right;
        Object[] more;
        long number;
    }

    static final class OnlyLocal {}
    static final class OnlyInCompiled { int uses; }
    static final class OnlyInInlined { int uses; }
    static final class OnlyLocked {}
    static final class OnlyVirtual {}
    static final class OnlyInClassValue {}
    static final class Referent {}
    static final class Leaf {}
    static final class Garbage { Object next; }

    static final class Secret {
        String text;
        char[] chars;
        byte[] bytes;
        long packed;
    }

    /** Each Loader defines its own copy. */
    public static final class Plugin {
        static final int[] TABLE = new int[77];
    }

    static final class Loader extends ClassLoader {
        Class<?> define(String name) throws IOException {
            byte[] code = Files.readAllBytes(Paths.get(System.getProperty("java.class.path"), name + ".class"));
            return defineClass(name, code, 0, code.length);
        }
    }

    static Node tree;
    static Object nothing;
    static final Referent referent = new Referent();
    static final List<Object> references = new ArrayList<>();
    static final List<Object> kept = new ArrayList<>();
    static final ClassValue<Object> perClass = new ClassValue<Object>() {
        protected Object computeValue(Class<?> type) { return new OnlyInClassValue(); }
    };
    static Secret secret;
    static volatile Object sink;
    static volatile boolean warm;
    static final Semaphore parked = new Semaphore(0);

    public static void main(String[] args) throws Exception {
        build();
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            switch (words[0]) {
                case "secret": plant(words[1]); break;
                case "virtual": parkVirtual(Integer.parseInt(words[1])); break;
                case "nodes": kept.add(nodes(Integer.parseInt(words[1]))); break;
                case "nested": nest(Integer.parseInt(words[1])); break;
                case "compiled": start("compiled", Known::warmUp); parked.acquire(); break;
                case "garbage": for (int i = 0; i < 10_000; i++) sink = new Garbage(); sink = null; break;
                case "leaves": for (int i = Integer.parseInt(words[1]); i > 0; i--) sink = new Leaf(); break;
                case "fill": fill(); break;
                case "churn": churn(); break;
                case "gc": System.gc(); break;
                case "spawn": new ProcessBuilder("true").start().waitFor(); break;
                case "ping": break;
                default: throw new IllegalArgumentException(line);
            }
            System.out.println("ok");
        }
    }

    static void build() throws Exception {
        tree = nodes(5000);
        references.add(new SoftReference<>(referent));
        references.add(new WeakReference<>(referent));
        references.add(new PhantomReference<>(referent, new ReferenceQueue<>()));
        perClass.get(Leaf.class);
        for (int i = 0; i < 3; i++) kept.add(new Loader().define("Known$Plugin").getConstructor().newInstance());
        start("hôlder 名", Known::hold);
        parked.acquire();
    }

    static Node nodes(int count) {
        Random random = new Random(count);
        Node[] all = new Node[count];
        for (int i = 0; i < count; i++) {
            Node node = all[i] = new Node();
            if (i == 0) continue;
            node.left = all[i - 1];
            if (random.nextBoolean()) node.right = all[random.nextInt(i)];
            if (random.nextInt(5) == 0) node.inherited = new long[random.nextInt(9)];
            if (random.nextInt(7) == 0) node.more = new Object[] {all[random.nextInt(i)], null, new Leaf(), node};
        }
        return all[count - 1];
    }

    /** Wide arrays inside each other lead to more objects at once than a mark stack holds. */
    static void nest(int depth) {
        Object inner = null;
        for (int level = 0; level < depth; level++) {
            Object[] array = new Object[100_000];
            for (int i = 0; i < array.length; i++) {
                Base holder = new Base();
                if (i % 100 == 0) holder.inherited = new Leaf();
                array[i] = holder;
            }
            array[65_535] = inner;
            inner = array;
        }
        kept.add(inner);
    }

    /** Answers, and then keeps the heap full to its last byte. */
    static void fill() throws IOException {
        byte[] answer = "ok\n".getBytes();
        OutputStream out = new FileOutputStream(FileDescriptor.out);
        out.write(answer, 0, 0);
        LockSupport.parkNanos(1);
        try {
            while (true) {
                Base link = new Base();
                link.inherited = sink;
                sink = link;
            }
        } catch (OutOfMemoryError full) {
            out.write(answer);
            while (true) LockSupport.park();
        }
    }

    static void start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void parkForGood() {
        parked.release();
        while (!Thread.interrupted()) LockSupport.park();
    }

    static void hold() {
        OnlyLocal local = new OnlyLocal();
        synchronized (new OnlyLocked()) {
            parkForGood(); // the line of hold
        }
        sink = local;
    }

    static void warmUp() {
        for (int i = 0; i < 200_000; i++) outer();
        warm = true;
        outer();
    }

    static void outer() {
        OnlyInCompiled local = new OnlyInCompiled();
        sink = local;
        inner(); // the line of outer
        local.uses++;
    }

    static void inner() {
        OnlyInInlined local = new OnlyInInlined();
        sink = local;
        sink = null;
        parkIfWarm(); // the line of inner
        local.uses++;
    }

    static void parkIfWarm() {
        if (warm) parkForGood();
    }

    static void parkVirtual(int count) throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            threads.add((Thread) start.invoke(null, (Runnable) () -> {
                OnlyVirtual local = new OnlyVirtual();
                parkForGood();
                sink = local;
            }));
        }
        parked.acquire(count);
        for (Thread thread : threads) {
            while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        }
        kept.add(threads);
    }

    static void plant(String password) throws IOException {
        secret = new Secret();
        secret.text = password;
        secret.chars = password.toCharArray();
        secret.bytes = password.getBytes("UTF-8");
        secret.packed = java.nio.ByteBuffer.wrap(secret.bytes).getLong();
    }

    /** Allocates, starts threads, and keeps the compiler busy with classes that are soon unloaded. */
    static void churn() {
        start("allocator", () -> {
            Object[] recent = new Object[20_000];
            for (int i = 0; ; i++) {
                recent[i % recent.length] = i % 3 == 0 ? new WeakReference<>(new byte[200]) : new byte[i % 300];
                if (i % 2000 == 0) LockSupport.parkNanos(1_000_000);
            }
        });
        start("definer", () -> {
            for (int round = 0; ; round++) {
                try {
                    Runnable hot = (Runnable) new Loader().define("Known$Hot").getConstructor().newInstance();
                    Thread thread = new Thread(hot);
                    thread.setDaemon(true);
                    thread.start();
                    thread.join();
                    if (round % 20 == 0) System.gc();
                    Thread.sleep(5);
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
            }
        });
    }

    public static final class Hot implements Runnable {
        public static volatile Object result;

        public void run() {
            Map<Integer, String> map = new HashMap<>();
            for (int i = 0; i < 30_000; i++) step(map, i);
            result = map;
        }

        static void step(Map<Integer, String> map, int i) { map.put(i & 63, new StringBuilder().append(i).toString()); }
    }
}

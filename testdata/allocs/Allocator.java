import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import sun.misc.Unsafe;

/** Makes known allocations on command: a word and up to two numbers on each line. It answers "ok". */
public final class Allocator {
    /** With compressed class pointers, and without compact headers. */
    static final int ARRAY_HEADER = 16;

    static volatile Object garbage;
    static final List<Object> kept = new ArrayList<>();
    static final List<Long> blocks = new ArrayList<>();
    static Unsafe unsafe;

    public static void main(String[] args) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        System.out.println("ok");
        for (String line; (line = commands.readLine()) != null; ) {
            String[] words = (line + " 0 0").split(" ");
            System.out.println("ok " + obey(words[0], Integer.parseInt(words[1]), Integer.parseInt(words[2])));
        }
    }

    static Object obey(String command, int count, int size) throws Exception {
        switch (command) {
            case "mix": mix(count); break;
            case "mix-in-threads": inThreads(size, () -> mix(count)); break;
            case "keep": keep(count, size); break;
            case "exhaust": while (true) keep(1, 1024);
            case "drop": kept.clear(); break;
            case "gc": System.gc(); break;
            case "loaders": loaders(count); break;
            case "malloc": malloc(count, size); break;
            case "realloc": blocks.replaceAll(block -> unsafe.reallocateMemory(block, count)); break;
            case "free": inThreads(1, Allocator::free); break;
            case "churn": inThreads(3, () -> churn(count)); break;
            case "direct": direct(count, size); break;
            case "edges": return edges();
            case "threads": threads(count); break;
            case "contend": contend(count, size); break;
            case "figures": return figures();
            default: throw new IllegalArgumentException(command);
        }
        return "";
    }

    /** Sizes from 32 bytes to 2 MB, interleaved: the hard case for HotSpot's sampler. */
    static void mix(int rounds) {
        for (int round = 0; round < rounds; round++) {
            for (int i = 0; i < 1000; i++) tiny();
            for (int i = 0; i < 30; i++) small();
            if (round % 2 == 0) large();
            if (round % 50 == 0) huge();
        }
        garbage = null; // or the last array would be alive
    }

    static void tiny() { garbage = new byte[32 - ARRAY_HEADER]; }
    static void small() { garbage = new int[(1024 - ARRAY_HEADER) / 4]; }
    static void large() { garbage = new long[(80_000 - ARRAY_HEADER) / 8]; }
    static void huge() { garbage = new char[(2_000_000 - ARRAY_HEADER) / 2]; }

    static void keep(int count, int size) {
        for (int i = 0; i < count; i++) kept.add(new short[(size - ARRAY_HEADER) / 2]);
    }

    static void inThreads(int count, Runnable work) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) threads.add(new Thread(work, "worker-" + i));
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
    }

    public static final class Plugin implements Runnable {
        final Object[] state = new Object[50_000];

        @Override public void run() { state[0] = this; }
    }

    /** Allocates in classes that can be unloaded at once. */
    static void loaders(int count) throws Exception {
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        try (InputStream in = Allocator.class.getResourceAsStream("Allocator$Plugin.class")) {
            for (int b; (b = in.read()) >= 0; ) file.write(b);
        }
        for (int i = 0; i < count; i++) {
            Class<?> plugin = new ClassLoader(null) {
                Class<?> define() { return defineClass(null, file.toByteArray(), 0, file.size()); }
            }.define();
            ((Runnable) plugin.getConstructor().newInstance()).run();
        }
    }

    static void malloc(int count, int size) {
        for (int i = 0; i < count; i++) {
            long block = unsafe.allocateMemory(size);
            unsafe.setMemory(block, size, (byte) 7);
            blocks.add(block);
        }
    }

    static void free() {
        for (long block : blocks) {
            if (unsafe.getByte(block) != 7) throw new AssertionError("a block lost its content");
            unsafe.freeMemory(block);
        }
        blocks.clear();
    }

    static void churn(int count) {
        for (int i = 0; i < count; i++) unsafe.freeMemory(unsafe.reallocateMemory(unsafe.allocateMemory(1 + i % 300), 1 + i % 700));
    }

    static void direct(int count, int size) {
        for (int i = 0; i < count; i++) kept.add(ByteBuffer.allocateDirect(size));
    }

    interface Call { long make(); }

    /** Describes what Unsafe does with odd arguments. */
    static String edges() {
        long block = unsafe.allocateMemory(64), impossible = 1L << 60;
        Call[] calls = {
            () -> unsafe.allocateMemory(0),
            () -> unsafe.allocateMemory(-1),
            () -> unsafe.allocateMemory(impossible),
            () -> unsafe.allocateMemory(Long.MAX_VALUE),
            () -> unsafe.reallocateMemory(block, -1),
            () -> unsafe.reallocateMemory(block, impossible),
            () -> unsafe.reallocateMemory(block, 0),
            () -> unsafe.reallocateMemory(unsafe.reallocateMemory(0, 24), 0),
            () -> { unsafe.freeMemory(0); return 0; },
        };
        List<String> outcomes = new ArrayList<>();
        for (Call call : calls) {
            try {
                outcomes.add(String.valueOf(call.make()));
            } catch (RuntimeException | OutOfMemoryError e) {
                outcomes.add(e.toString());
            }
        }
        return outcomes.toString();
    }

    /** Leaves this many threads running, and runs as many more to their end. */
    static void threads(int count) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> { started.countDown(); sleep(Long.MAX_VALUE); }, "a-rather-long-pool-" + i + "-thread-" + 10 * i);
            thread.setDaemon(true);
            thread.start();
        }
        started.await();
        inThreads(count, () -> {});
    }

    static final class Gate {}

    /** Makes a thread wait for a Gate, count times and for at least that many milliseconds. */
    static void contend(int count, int milliseconds) throws InterruptedException {
        Gate gate = new Gate();
        for (int i = 0; i < count; i++) {
            Thread waiter = new Thread(() -> { synchronized (gate) { garbage = gate; } });
            synchronized (gate) {
                waiter.start();
                while (waiter.getState() != Thread.State.BLOCKED) sleep(1);
                sleep(milliseconds);
            }
            waiter.join();
        }
    }

    static void sleep(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** The JVM's own account: metaspace, code, classes loaded and unloaded, threads started and live. */
    static String figures() {
        long metaspace = 0, code = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().equals("Metaspace")) metaspace = pool.getUsage().getUsed();
            if (pool.getName().startsWith("Code")) code += pool.getUsage().getUsed();
        }
        return metaspace + " " + code
            + " " + ManagementFactory.getClassLoadingMXBean().getTotalLoadedClassCount()
            + " " + ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount()
            + " " + ManagementFactory.getThreadMXBean().getTotalStartedThreadCount()
            + " " + ManagementFactory.getThreadMXBean().getThreadCount();
    }
}

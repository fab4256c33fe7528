import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.instrument.Instrumentation;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/** Keeps virtual threads mounting and unmounting in every way. It is also a Java agent. */
public class Mounts {
    static final int THREADS = 4;
    static final AtomicLongArray steps = new AtomicLongArray(THREADS);
    static final Object lock = new Object();
    static volatile Object sink;

    public static void premain(String options) {}

    public static void agentmain(String options, Instrumentation instrumentation) throws Exception {
        instrumentation.retransformClasses(Mounts.class);
    }

    static void step(int way) throws InterruptedException {
        switch (way) {
            case 0 -> Thread.yield();
            case 1 -> LockSupport.parkNanos(1000);
            case 2 -> Thread.startVirtualThread(Thread::yield).join();
            default -> {
                synchronized (lock) {
                    lock.wait(0, 1000);
                }
            }
        }
    }

    static void work(int index) {
        try {
            while (true) {
                step(index);
                steps.incrementAndGet(index);
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void awaitProgress() throws InterruptedException {
        for (int i = 0; i < THREADS; i++) {
            for (long goal = steps.get(i) + 20; steps.get(i) < goal; ) Thread.sleep(1);
        }
    }

    static void allocate() {
        for (int i = 0; i < 2000; i++) {
            Thread.yield();
            sink = new long[4096];
            if (i % 100 == 0) sink = ByteBuffer.allocateDirect(1 << 20);
        }
    }

    // It leaves room for small objects: the JDK loses a virtual thread that runs out of memory as it yields.
    static void fillHeap() {
        final int size = 100_000, max = (int) Runtime.getRuntime().maxMemory();
        List<byte[]> held = new ArrayList<>();
        try {
            while (held.size() < max / size * 3 / 4) held.add(new byte[size]);
            held.add(new byte[max / 2]);
        } catch (OutOfMemoryError e) {
            held.clear();
        }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < THREADS; i++) {
            int index = i;
            Thread.startVirtualThread(() -> work(index));
        }
        awaitProgress();
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            switch (line) {
                case "allocate" -> Thread.ofVirtual().name("allocator").start(Mounts::allocate).join();
                case "exhaust" -> Thread.startVirtualThread(Mounts::fillHeap).join();
                default -> {}
            }
            awaitProgress();
            System.out.println("ok");
        }
    }
}

import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import jdk.jfr.Recording;
import sun.misc.Unsafe;

/** Allocates on and off the heap. It obeys a word and a value on each line, and answers "ok" and a number. */
public final class Allocating {
    static final com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static volatile Object garbage;
    static Unsafe unsafe;

    public static void main(String[] args) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        Workload.serve(line -> {
            String[] words = (line + " 0").split(" ");
            return obey(words[0], words[1]);
        });
    }

    static double obey(String command, String value) throws Exception {
        switch (command) {
            case "work": return work(Long.parseLong(value));
            case "start-jfr": return startJfr(value);
            case "stop-jfr": return Workload.stopJfr();
            case "pairs": return pairs(Integer.parseInt(value));
            case "collect-during-free": return collectDuringFree(Long.parseLong(value));
            default: throw new IllegalArgumentException(command);
        }
    }

    /** Serves requests for so many milliseconds, and returns the nanoseconds for each MiB allocated. */
    static double work(long milliseconds) {
        long id = Thread.currentThread().getId(), before = threads.getThreadAllocatedBytes(id), start = System.nanoTime(), now;
        do {
            for (int i = 0; i < 100; i++) garbage = request(i);
        } while ((now = System.nanoTime()) - start < milliseconds * 1_000_000);
        return (now - start) * (double) (1 << 20) / (threads.getThreadAllocatedBytes(id) - before);
    }

    /** Does little but allocate: strings, boxes, lists and a map. */
    static Object request(int number) {
        Map<String, List<Long>> groups = new HashMap<>();
        for (int i = 0; i < 16; i++) {
            groups.computeIfAbsent("key-" + (number + i % 8), key -> new ArrayList<>()).add(1000L + i);
        }
        return new Object[] {groups, new byte[512]};
    }

    static long startJfr(String throttle) {
        Recording recording = Workload.recording = new Recording();
        recording.enable("jdk.ObjectAllocationSample").with("throttle", throttle).withStackTrace();
        recording.start();
        return 0;
    }

    /** Returns the median nanoseconds to allocate and free a block. */
    static double pairs(int size) {
        double[] batches = new double[21];
        for (int i = 0; i < batches.length; i++) batches[i] = batchOfPairs(size);
        Arrays.sort(batches);
        return batches[batches.length / 2];
    }

    static double batchOfPairs(int size) {
        int count = 100_000;
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) unsafe.freeMemory(unsafe.allocateMemory(size));
        return (System.nanoTime() - start) / (double) count;
    }

    /** Asks for a collection while another thread frees a block, and returns the nanoseconds that the collection took. */
    static long collectDuringFree(long size) throws InterruptedException {
        long block = unsafe.allocateMemory(size);
        for (long at = 0; at < size; at += 4096) unsafe.putByte(block + at, (byte) 1);
        CountDownLatch freeing = new CountDownLatch(1);
        Thread thread = new Thread(() -> {
            freeing.countDown();
            unsafe.freeMemory(block);
        });
        thread.start();
        freeing.await();
        Thread.sleep(1);
        long start = System.nanoTime();
        System.gc();
        long took = System.nanoTime() - start;
        thread.join();
        return took;
    }
}

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** Starts threads that deadlock, and threads that only seem to. */
public class Locker {
    static class Account {}

    interface Action {
        void run() throws Exception;
    }

    static void start(String name, Action action) {
        Thread thread = new Thread(() -> {
            try {
                action.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void holding(Object lock, Action action) throws Exception {
        if (lock instanceof ReentrantLock) {
            ((ReentrantLock) lock).lock();
            action.run();
        } else {
            synchronized (lock) {
                action.run();
            }
        }
    }

    /** Has two threads take one lock each, and then the other's. */
    static void cross(String name, Object first, Object second, boolean timed) throws Exception {
        CountDownLatch both = new CountDownLatch(2);
        for (Object own : new Object[] {first, second}) {
            Object other = own == first ? second : first;
            start(name + (own == first ? "-1" : "-2"), () -> holding(own, () -> {
                both.countDown();
                both.await();
                if (timed) ((ReentrantLock) other).tryLock(1, TimeUnit.HOURS);
                else holding(other, () -> {});
            }));
        }
        both.await();
    }

    static void innocents() throws Exception {
        Object slow = new Object();
        for (int i = 0; i < 3; i++) start("patient", () -> holding(slow, () -> Thread.sleep(Long.MAX_VALUE)));
        cross("timed", new ReentrantLock(), new ReentrantLock(), true);
        Executors.newSingleThreadExecutor().submit(() -> {}).get();
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ok");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        while (in.readLine() != null) {
            innocents();
            cross("monitor", new Account(), new Account(), false);
            cross("lock", new ReentrantLock(), new ReentrantLock(), false);
            cross("mixed $(exit) %s", new Account(), new ReentrantLock(), false);
            System.out.println("ok");
        }
        System.exit(0);
    }
}

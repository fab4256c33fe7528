import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Exchanger;
import java.util.concurrent.ForkJoinPool;

/** A heap whose shape the tests of heap dumps know. It answers each line with "ok". */
public final class Known {
    static final int ORDERS = 1000;
    static final List<Order> orders = new ArrayList<>();
    static final List<Object> odd = new ArrayList<>();
    static final Customer[] customers = new Customer[ORDERS / 2];
    static final CountDownLatch parked = new CountDownLatch(3), never = new CountDownLatch(1);
    static Link chain;
    static String password;
    static SoftReference<Object> soft;

    /** It alone holds its line. It shares its customer, or else has one of its own. */
    static final class Order {
        final Line line = new Line();
        Customer customer;
    }

    static final class Line { final long[] prices = new long[10]; }

    static final class Customer { final int[] history = new int[20]; }

    static final class Link { Link previous, next; }

    static final class OnStack { final byte[] content = new byte[100_000]; }

    static final class OnVirtualStack {}

    static final class Cached {}

    // Each leaves holes, which JDK 15 and later fill from a subclass.
    static class Narrow { byte a; }

    static class Wide extends Narrow { long b; short c; }

    static class Mixed extends Wide { byte d; Object e; int f; static long g; static Object h; static byte i; }

    static final class Worker extends Thread {
        boolean busy;

        Worker(String name) {
            super(name);
            setDaemon(true);
        }

        @Override
        public void run() { hold(new OnStack()); }
    }

    static void hold(Object held) {
        parked.countDown();
        try {
            never.await();
        } catch (InterruptedException e) {
            System.out.println(held);
        }
    }

    static void startVirtualThread() throws Exception {
        Runnable task = () -> hold(new OnVirtualStack());
        if (Double.parseDouble(System.getProperty("java.specification.version")) < 21) {
            parked.countDown();
            return;
        }
        Thread thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
        thread.setName("virtual one");
        while (thread.getState() != Thread.State.WAITING) {
            Thread.sleep(5);
        }
    }

    static void fill() throws Exception {
        for (int i = 0; i < ORDERS; i++) {
            Order order = new Order();
            order.customer = new Customer();
            if (i < customers.length) {
                customers[i] = order.customer;
            }
            orders.add(order);
            Link link = new Link();
            if ((link.next = chain) != null) {
                chain.previous = link;
            }
            chain = link;
        }
        password = new StringBuilder("drowssap-detnalp").reverse().toString();
        soft = new SoftReference<>(new Cached());
        URL[] classPath = {Known.class.getProtectionDomain().getCodeSource().getLocation()};
        Class<?> plugin = new URLClassLoader(classPath, null).loadClass("Known$Narrow");
        for (Object each : new Object[] {
            new Narrow(), new Wide(), new Mixed(), plugin, new WeakReference<>(orders), new InternalError(), new Exchanger<>(),
            new ForkJoinPool(1), new MutableCallSite(MethodType.methodType(void.class)), new short[3], new Mixed[5][1],
        }) {
            odd.add(each);
        }
    }

    public static void main(String[] args) throws Exception {
        fill();
        new Worker("caf\u00e9 worker").start();
        new Worker("\u4f5c\u696d worker").start();
        startVirtualThread();
        parked.await();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        do {
            System.out.println("ok");
        } while (in.readLine() != null);
    }
}

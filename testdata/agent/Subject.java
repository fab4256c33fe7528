import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;

/** An application for the agent to live in. It prints "ready", then answers each line of stdin with "ok". */
public class Subject {
    static final List<Object> kept = new ArrayList<>();
    static volatile Object sink;

    // JVMTI numbers fields across interfaces and superclasses, so these have some of each.
    interface Top { Object TOP = new Object(); }
    interface Left extends Top { int LEFT = 1; }
    interface Right extends Top { Object RIGHT = new Object(); }

    static class Item {}

    static class Base implements Left {
        static Item baseStatic = new Item();
        int number;
        Item inherited = new Item();
    }

    public static class Holder extends Base implements Right {
        long before;
        static Item shared = new Item();
        Item own = new Item();
        Item[] items = {new Item(), null, shared};
        Object weak = new WeakReference<>(own), soft = new SoftReference<>(own);
    }

    static class Link {
        Link next;
        long a, b, c, d, e, f, g, h, i, j, k, l, m, n;

        Link(Link next) { this.next = next; }
    }

    static Thread daemon(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void fillHeap() {
        for (Link chain = null; ; ) {
            chain = new Link(chain);
        }
    }

    static void exhaust(int count) throws InterruptedException {
        Semaphore go = new Semaphore(0);
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            threads[i] = daemon("glutton-" + i, () -> {
                try {
                    go.acquireUninterruptibly();
                    fillHeap();
                } catch (OutOfMemoryError expected) {
                    sink = null;
                }
            });
        }
        go.release(count);
        for (Thread thread : threads) {
            thread.join();
        }
    }

    static Object[] leaked;

    /** Leaks arrays among four times as much garbage, and returns how many it could. */
    static int leak(int size, int most) {
        int count = 0;
        try {
            for (; count < most; count++) {
                leaked = new Object[] {leaked, new byte[size]};
                for (int i = 0; i < 4; i++) {
                    sink = new byte[size];
                }
            }
        } catch (OutOfMemoryError expected) {
            leaked = null;
        }
        sink = null;
        return count;
    }

    /** Keeps making objects until there is no room for them, or for the list's next array. */
    static void keepAll(Callable<Object> make) throws Exception {
        try {
            while (true) {
                kept.add(make.call());
            }
        } catch (OutOfMemoryError expected) {
            kept.clear();
        }
    }

    static Object loadAfresh() throws Exception {
        URL[] path = {Subject.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            return loader.loadClass("Subject$Holder").getConstructor().newInstance();
        }
    }

    static void exitInStorm(int status) throws InterruptedException {
        System.gc();
        daemon("collector", () -> {
            while (true) {
                System.gc();
                Thread.yield();
            }
        });
        daemon("loader", () -> {
            while (true) {
                try {
                    sink = loadAfresh();
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }
        });
        Thread.sleep(System.nanoTime() / 1000 % 30);
        System.exit(status);
    }

    static int recurse(int depth) { return recurse(depth + 1) + 1; }

    /** Raises each signal that HotSpot uses for itself, and counts the exceptions that come of it. */
    static String storm() throws IOException {
        int nulls = 0, divisions = 0, overflows = 0, pipes = 0;
        for (int i = 0; i < 200_000; i++) {
            Link link = i % 100 == 0 ? null : new Link(null);
            try {
                sink = link.next;
            } catch (NullPointerException e) {
                nulls++;
            }
            try {
                sink = i / (i % 100);
            } catch (ArithmeticException e) {
                divisions++;
            }
        }
        for (int i = 0; i < 20; i++) {
            try {
                recurse(0);
            } catch (StackOverflowError e) {
                overflows++;
            }
            Pipe pipe = Pipe.open();
            pipe.source().close();
            try (Pipe.SinkChannel end = pipe.sink()) {
                end.write(ByteBuffer.allocate(1));
            } catch (IOException e) {
                pipes++;
            }
        }
        return " " + nulls + " " + divisions + " " + overflows + " " + pipes;
    }

    /** Takes every thread that the process may have, and keeps them for a while. */
    static void hogThreads() throws InterruptedException {
        Semaphore release = new Semaphore(0);
        List<Thread> threads = new ArrayList<>();
        try {
            while (threads.size() < 1000) {
                threads.add(daemon("hog", release::acquireUninterruptibly));
            }
            throw new IllegalStateException("there is no limit on threads");
        } catch (OutOfMemoryError expected) {
            for (int i = 0; i < 10; i++) {
                System.gc();
                Thread.sleep(30);
            }
        }
        release.release(threads.size());
        for (Thread thread : threads) {
            thread.join();
        }
    }

    static String run(String command, String argument) throws Exception {
        switch (command) {
            case "gc":
                System.gc();
                return "";
            case "hold":
                for (int i = Integer.parseInt(argument); i > 0; i--) {
                    kept.add(new Holder());
                    sink = new Holder();
                }
                sink = null;
                return "";
            case "soften":
                kept.add(0, new SoftReference<>(new Item()));
                return "";
            case "soft":
                return ((SoftReference<?>) kept.get(0)).get() == null ? " cleared" : " kept";
            case "megabytes":
                for (int i = 16 * Integer.parseInt(argument); i > 0; i--) {
                    kept.add(new long[8 << 10]);
                }
                return "";
            case "exhaust":
                exhaust(Integer.parseInt(argument));
                return "";
            case "leak":
                String[] numbers = argument.split(" ");
                int count = leak(Integer.parseInt(numbers[0]), Integer.parseInt(numbers[1]));
                return " " + count;
            case "grow":
                keepAll(() -> kept);
                return "";
            case "loaders":
                keepAll(Subject::loadAfresh);
                return "";
            case "exit":
                exitInStorm(Integer.parseInt(argument));
                return "";
            case "storm":
                return storm();
            case "threads":
                hogThreads();
                return "";
            case "hook":
                Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook ran")));
                return "";
            case "shell":
                return " " + new ProcessBuilder("/bin/sh", "-c", argument).inheritIO().start().waitFor();
            default:
                throw new IllegalArgumentException("unknown command: " + command);
        }
    }

    /** With arguments, it carries out that one command and exits. */
    public static void main(String[] args) throws Exception {
        if (args.length > 0 && !args[0].startsWith("--")) {
            run(args[0], args[args.length - 1]);
            return;
        }
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ", 2);
            System.out.println("ok" + run(words[0], words[words.length - 1]));
        }
    }
}

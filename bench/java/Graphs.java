import java.sql.Connection;
import java.sql.DriverManager;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Builds a heap to take the graph of, and allocates beside it on command. Arguments: shape, objects, classes. */
public final class Graphs {
    static Object heap;
    static volatile Object garbage;
    static volatile long mebibytes;

    public static void main(String[] args) throws Exception {
        heap = build(args[0], Integer.parseInt(args[1]), Integer.parseInt(args[2]));
        Workload.serve(command -> command.equals("start-allocating") ? startAllocating() : mebibytes);
    }

    static Object build(String shape, int objects, int classes) throws Exception {
        switch (shape) {
            case "shuffled": return shuffled(objects);
            case "list": return list(objects);
            case "threads": return threads(objects / 50_000);
            case "h2": return database(objects);
            default: return Shapes.build(shape, objects, classes);
        }
    }

    static final class Entry {
        String name;
        Entry other;
    }

    /** A map whose values also refer to each other at random, so that no collector can order them well. */
    static Object shuffled(int objects) {
        Random random = new Random(1);
        Entry[] entries = new Entry[objects / 4];
        for (int i = 0; i < entries.length; i++) entries[i] = new Entry();
        Map<String, Entry> map = new HashMap<>();
        for (Entry entry : entries) {
            entry.name = Long.toString(random.nextLong(), 36);
            entry.other = entries[random.nextInt(entries.length)];
        }
        for (int i = 0; i < entries.length; i++) map.put(entries[i].name, entries[(int) (i * 1_000_003L % entries.length)]);
        return map;
    }

    static Object list(int objects) {
        LinkedList<Object> list = new LinkedList<>();
        for (int i = 0; i < objects; i++) list.add(null);
        return list;
    }

    /** Each thread is 50 frames deep, with a local in each. */
    static Object threads(int count) throws InterruptedException {
        CountDownLatch deep = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> descend(50, deep));
            thread.setDaemon(true);
            thread.start();
        }
        deep.await();
        return deep;
    }

    static void descend(int frames, CountDownLatch deep) {
        Object local = new int[1];
        if (frames > 0) {
            descend(frames - 1, deep);
        } else {
            deep.countDown();
            while (!Thread.interrupted()) LockSupport.park();
        }
        garbage = local;
    }

    /** A row, with its entry in the index, takes about twelve objects. */
    static Object database(int objects) throws Exception {
        Connection database = DriverManager.getConnection("jdbc:h2:mem:shop");
        database.createStatement().execute(
                "create table orders(id int primary key, customer int, note varchar, price decimal(9, 2), placed timestamp);"
                + "create index by_customer on orders(customer)");
        for (int first = 0; first < objects / 12; first += 10_000) {
            database.createStatement().execute("insert into orders select x, x / 20, 'order ' || rand(), 100 * rand(), localtimestamp"
                    + " from system_range(" + first + ", " + (first + 9_999) + ")");
        }
        return database;
    }

    /** Makes about a gigabyte of garbage a second, of which a little lives for a while. */
    static long startAllocating() {
        Thread thread = new Thread(() -> {
            Object[] recent = new Object[4096];
            for (long next = System.nanoTime(); ; mebibytes++) {
                for (int i = 0; i < 16 * 1024; i++) garbage = new byte[48];
                recent[(int) (mebibytes % recent.length)] = garbage;
                next = Math.max(next + 1_000_000, System.nanoTime() - 5_000_000);
                LockSupport.parkNanos(next - System.nanoTime());
            }
        });
        thread.setDaemon(true);
        thread.start();
        return 0;
    }
}

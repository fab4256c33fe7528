package corpus;

import java.util.*;
import java.util.concurrent.*;

// healthy
class Idle implements Program {
    public void round(int round) {}
}

// healthy
class WarmUp implements Program {
    static final Map<Integer, Item> lookup = new HashMap<>();
    final Random random = new Random(2);

    public void round(int round) {
        for (int i = 0; i < 20_000; i++) {
            lookup.computeIfAbsent(random.nextInt(20_000), key -> new Item());
        }
    }
}

// healthy
class BoundedCache implements Program {
    final Map<Integer, Item> cache = new LinkedHashMap<Integer, Item>(16, 0.75f, true) {
        @Override protected boolean removeEldestEntry(Map.Entry<Integer, Item> eldest) {
            return size() > 14_000;
        }
    };

    public void round(int round) {
        for (int i = 0; i < 4000; i++) {
            cache.put(round * 4000 + i, new Item());
        }
    }
}

// healthy
class Sawtooth implements Program {
    static final List<Item> batch = new ArrayList<>();

    public void round(int round) {
        if (round % 4 == 2) {
            batch.clear();
        }
        for (int i = 0; i < 5000; i++) {
            batch.add(new Item());
        }
    }
}

// healthy
class Fluctuating implements Program {
    final Deque<Item> backlog = new ArrayDeque<>();
    final Random random = new Random(3);

    public void round(int round) {
        backlog.clear();
        for (int i = 5000 + random.nextInt(10_000); i > 0; i--) {
            backlog.add(new Item());
        }
    }
}

// healthy
class WeakKeys implements Program {
    static final Map<Item, String> names = new WeakHashMap<>();

    public void round(int round) throws Exception {
        Thread.sleep(30); // lets the references of the last collection be enqueued
        for (int i = 0; i < 3000; i++) {
            names.put(new Item(), "name" + i);
        }
    }
}

// healthy
class CleanRedeploys implements Program {
    static Object plugin;

    public void round(int round) throws Exception {
        for (int i = 0; i < 30; i++) {
            plugin = new PluginLoader().define().getDeclaredConstructor().newInstance();
        }
    }
}

// healthy
class BusyPool implements Program {
    static final ThreadLocal<StringBuilder> buffer = ThreadLocal.withInitial(StringBuilder::new);
    final ExecutorService pool = Executors.newFixedThreadPool(16);

    public void round(int round) throws Exception {
        pool.invokeAll(Collections.nCopies(3000, () -> {
            buffer.get().setLength(0);
            return buffer.get().append(String.format("%s %d", new Item().name, round)).toString();
        }));
    }
}

// healthy
class StillFilling implements Program {
    static final Map<Integer, Item> cache = new ConcurrentHashMap<>();
    final Random random = new Random(6);

    public void round(int round) {
        for (int i = 0; i < 5000; i++) {
            cache.computeIfAbsent(random.nextInt(15_000), key -> new Item());
        }
    }
}

// healthy
class BoundedBlobs implements Program {
    final Deque<byte[]> recent = new ArrayDeque<>();
    final Random random = new Random(1);

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            recent.add(new byte[random.nextInt(2000)]);
            if (recent.size() > 7000) {
                recent.remove();
            }
        }
    }
}

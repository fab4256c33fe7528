package corpus;

import java.util.*;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;

// leak: corpus.Memoized.lookup corpus.Item
class Memoized implements Program {
    static final Function<Integer, Item> lookup = memoize(key -> new Item());

    static <K, V> Function<K, V> memoize(Function<K, V> function) {
        Map<K, V> results = new HashMap<>();
        return key -> results.computeIfAbsent(key, function);
    }

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            lookup.apply(round * 2000 + i);
        }
    }
}

// leak: corpus.SideTable.sessions corpus.SideTable$Session
class SideTable implements Program {
    static class Session {}

    static final List<Session> sessions = new ArrayList<>();
    static final Map<Session, byte[]> attributes = new WeakHashMap<>();

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            Session session = new Session();
            sessions.add(session);
            attributes.put(session, new byte[500]);
        }
    }
}

// leak: corpus.ParallelArrays.values corpus.Item
class ParallelArrays implements Program {
    long[] keys = {};
    Object[] values = {};

    public void round(int round) {
        int size = values.length;
        keys = Arrays.copyOf(keys, size + 3000);
        values = Arrays.copyOf(values, size + 3000);
        while (size < values.length) {
            values[size++] = new Item();
        }
    }
}

// leak: corpus.NestedInOneOfMany$Customer.byState corpus.Item
// needs a graph
class NestedInOneOfMany implements Program {
    static class Customer {
        final Map<String, List<Item>> byState = new HashMap<>(Collections.singletonMap("open", new ArrayList<>()));
    }

    final Customer[] customers = new Customer[100_000];

    NestedInOneOfMany() {
        Arrays.setAll(customers, i -> new Customer());
    }

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            customers[777].byState.get("open").add(new Item());
        }
    }
}

// leak: corpus.OneKeyOfMany.byUser corpus.Item
class OneKeyOfMany implements Program {
    static final Map<Integer, Set<Item>> byUser = new HashMap<>(), byGroup = new HashMap<>();

    static {
        for (int i = 0; i < 20_000; i++) {
            byUser.put(i, new HashSet<>(Collections.singleton(new Item())));
            byGroup.put(i, new HashSet<>(Collections.singleton(new Item())));
        }
    }

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            byUser.get(12_345).add(new Item());
        }
    }
}

// leak: corpus.OneLongQueue$Route.samples corpus.Item
class OneLongQueue implements Program {
    static class Route {
        final Queue<Item> samples = new ConcurrentLinkedQueue<>();
    }

    final Route[] routes = new Route[100_000];

    OneLongQueue() {
        Arrays.setAll(routes, i -> new Route());
    }

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            routes[4242].samples.add(new Item());
        }
    }
}

// leak: corpus.StringsInAMap.notes
class StringsInAMap implements Program {
    final Map<Integer, String> notes = new HashMap<>();

    public void round(int round) {
        for (int i = 0; i < 300; i++) {
            notes.merge(i, String.join("", Collections.nCopies(400, "note ")), String::concat);
        }
    }
}

// leak: corpus.EveryFifthKey.failed corpus.Item
class EveryFifthKey implements Program {
    final Map<Integer, Item> failed = new HashMap<>();

    public void round(int round) {
        // A sample that steps through the table by a thirty-second of the size meets only empty slots.
        for (int i = 0; i < 32 * 5 * 7; i++) {
            failed.put(5 * failed.size(), new Item());
        }
    }
}

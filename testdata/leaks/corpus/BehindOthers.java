package corpus;

import java.util.*;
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

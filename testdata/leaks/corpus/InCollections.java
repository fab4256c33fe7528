package corpus;

import java.util.*;
import java.util.concurrent.*;

// leak: corpus.StaticMap.byUser corpus.Item
class StaticMap implements Program {
    static final Map<String, Item> byUser = new ConcurrentHashMap<>();

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            byUser.put(round + "/" + i, new Item());
        }
    }
}

// leak: corpus.Listeners$Bus.listeners corpus.Listeners$View
class Listeners implements Program {
    static class Bus {
        final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    }

    static class View {
        final Item model = new Item();
        final int[] pixels = new int[200];

        View(Bus bus) {
            bus.listeners.add(() -> this.pixels[0]++);
        }
    }

    final Bus bus = new Bus();

    public void round(int round) {
        for (int i = 0; i < 500; i++) {
            new View(bus);
        }
    }
}

// leak: corpus.Wrapped.seen corpus.Item
class Wrapped implements Program {
    final Set<Item> seen = Collections.synchronizedSet(Collections.newSetFromMap(new LinkedHashMap<>()));
    final Set<Item> view = Collections.unmodifiableSet(seen);

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            seen.add(new Item());
        }
    }
}

// leak: corpus.Nested.byTenant corpus.Item
class Nested implements Program {
    static final Map<String, Map<Integer, List<Item>>> byTenant = new HashMap<>();

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            byTenant.computeIfAbsent("tenant" + i % 10, key -> new TreeMap<>()).computeIfAbsent(i % 7, key -> new ArrayList<>()).add(new Item());
        }
    }
}

// leak: corpus.KeyWithoutEquals.cache corpus.Item
class KeyWithoutEquals implements Program {
    static class Key {
        final int id;

        Key(int id) {
            this.id = id;
        }
    }

    final Map<Key, Item> cache = new HashMap<>();

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            cache.computeIfAbsent(new Key(i % 10), key -> new Item());
        }
    }
}

// leak: corpus.OneOfMany$Account.history corpus.Item
class OneOfMany implements Program {
    static class Account {
        final List<Item> history = new ArrayList<>(2);
    }

    static final List<Account> accounts = new ArrayList<>();

    OneOfMany() {
        for (int i = 0; i < 100_000; i++) {
            accounts.add(new Account());
            accounts.get(i).history.addAll(Ballast.list.subList(0, i % 7));
        }
    }

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            accounts.get(61_234).history.add(new Item());
        }
    }
}

// leak: corpus.PilingOwners.sessions corpus.PilingOwners$Session
class PilingOwners implements Program {
    static class Session {
        final List<Item> items = new ArrayList<>();
        final Map<String, String> attributes = new HashMap<>();
    }

    final Map<Integer, Session> sessions = new TreeMap<>();

    public void round(int round) {
        for (int i = 0; i < 200; i++) {
            Session session = new Session();
            for (int j = 0; j < 20; j++) {
                session.items.add(new Item());
                session.attributes.put("key" + j, "value" + j);
            }
            sessions.put(sessions.size(), session);
        }
    }
}

// leak: corpus.SameObjectsAgain.dirty corpus.Item
class SameObjectsAgain implements Program {
    static final List<Item> dirty = new ArrayList<>();

    public void round(int round) {
        dirty.addAll(Ballast.list);
    }
}

// leak: corpus.TwoLeaks.audit corpus.Item
// leak: corpus.TwoLeaks.retries corpus.Item
class TwoLeaks implements Program {
    static final List<Item> audit = new ArrayList<>();
    final Deque<Item> retries = new ArrayDeque<>();

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            audit.add(new Item());
            if (i % 3 == 0) {
                retries.add(new Item());
            }
        }
    }
}

// leak: corpus.SmallLeak.failed corpus.Item
class SmallLeak implements Program {
    static final List<Item> failed = new LinkedList<>();

    public void round(int round) {
        for (int i = 0; i < 60; i++) {
            failed.add(new Item());
        }
    }
}

// leak: corpus.WeakKeyInValue.metadata corpus.WeakKeyInValue$Note
class WeakKeyInValue implements Program {
    static class Note {
        final Item about;

        Note(Item about) {
            this.about = about;
        }
    }

    static final Map<Item, Note> metadata = new WeakHashMap<>();

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            Item item = new Item();
            metadata.put(item, new Note(item));
        }
    }
}

// leak: corpus.BehindWarmUp.errors java.lang.String
class BehindWarmUp implements Program {
    static final Map<Integer, String> cache = new HashMap<>();
    static final List<String> errors = new ArrayList<>();

    public void round(int round) {
        for (int i = 0; i < 20_000; i++) {
            cache.put(Math.min(round, 2) * 20_000 + i, "page " + i);
        }
        for (int i = 0; i < 1000; i++) {
            errors.add("error " + i);
        }
    }
}

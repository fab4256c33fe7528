package corpus;

import java.io.StringWriter;
import java.lang.ref.SoftReference;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;

// leak: corpus.EnumSingleton$Registry.byKind corpus.Item
class EnumSingleton implements Program {
    enum Registry {
        INSTANCE;
        final EnumMap<TimeUnit, Set<Item>> byKind = new EnumMap<>(TimeUnit.class);
    }

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            Registry.INSTANCE.byKind.computeIfAbsent(TimeUnit.values()[i % 7], kind -> ConcurrentHashMap.newKeySet()).add(new Item());
        }
    }
}

// leak: corpus.InheritedField$Component.children corpus.Item
class InheritedField implements Program {
    abstract static class Component {
        final Collection<Item> children = new Stack<>();
    }

    static class Panel extends Component {}

    static class Menu extends Component {}

    final Component[] components = {new Panel(), new Menu()};

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            components[i % 2].children.add(new Item());
        }
    }
}

// leak: corpus.ExtendsAMap.cache corpus.Item
class ExtendsAMap implements Program {
    static class Cache extends LinkedHashMap<Integer, Item> {
        @Override protected boolean removeEldestEntry(Map.Entry<Integer, Item> eldest) {
            return false;
        }
    }

    static final Cache cache = new Cache(), other = new Cache();

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            cache.put(cache.size(), new Item());
            other.put(i, new Item());
        }
    }
}

// leak: corpus.CopiedOnEachAdd.routes corpus.Item
class CopiedOnEachAdd implements Program {
    volatile Item[] routes = {};

    public void round(int round) {
        for (int i = 0; i < 300; i++) {
            Item[] more = Arrays.copyOf(routes, routes.length + 1);
            more[routes.length] = new Item();
            routes = more;
        }
    }
}

// leak: corpus.UntypedField$Request.attachment corpus.Item
class UntypedField implements Program {
    static class Request {
        Object attachment = new ArrayList<Item>();
    }

    final Request[] requests = new Request[2000];

    @SuppressWarnings("unchecked")
    public void round(int round) {
        for (int i = 0; i < requests.length; i++) {
            if (requests[i] == null) {
                requests[i] = new Request();
            }
            ((List<Item>) requests[i].attachment).add(new Item());
        }
    }
}

// leak: corpus.OneLongBuilder$Connection.unparsed
class OneLongBuilder implements Program {
    static class Connection {
        final StringBuilder unparsed = new StringBuilder("GET");
    }

    final List<Connection> connections = new ArrayList<>();

    OneLongBuilder() {
        while (connections.size() < 100_000) {
            connections.add(new Connection());
        }
    }

    public void round(int round) {
        connections.get(77_777).unparsed.append(new char[200_000]);
    }
}

// leak: corpus.OneLongArray$Series.points
// needs a graph
class OneLongArray implements Program {
    static class Series {
        double[] points = new double[2];
    }

    final List<Series> all = new ArrayList<>();

    OneLongArray() {
        while (all.size() < 100_000) {
            all.add(new Series());
        }
    }

    public void round(int round) {
        all.get(77_777).points = new double[50_000 * (round + 1)];
    }
}

// leak: corpus.OneLongChain$Account.latest
// needs a graph
class OneLongChain implements Program {
    static class Posting {
        Posting previous;
        final byte[] memo = new byte[40];
    }

    static class Account {
        Posting latest = new Posting();
    }

    final List<Account> accounts = new ArrayList<>();

    OneLongChain() {
        while (accounts.size() < 100_000) {
            accounts.add(new Account());
        }
    }

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            Posting posting = new Posting();
            posting.previous = accounts.get(77_777).latest;
            accounts.get(77_777).latest = posting;
        }
    }
}

// leak: corpus.DoublyLinked$Lru.head
class DoublyLinked implements Program {
    static class Link {
        Link before = this, after = this;
        Item value;
    }

    static class Lru {
        final Link head = new Link();
        final Map<Integer, Link> index = new HashMap<>();
    }

    final Lru lru = new Lru();

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            Link link = new Link();
            link.value = new Item();
            link.after = lru.head.after;
            link.before = lru.head;
            link.after.before = lru.head.after = link;
            lru.index.put(i % 500, link);
        }
    }
}

// leak: corpus.SlowConsumer.queue corpus.Item
class SlowConsumer implements Program {
    final BlockingQueue<Item> queue = new LinkedBlockingDeque<>();

    SlowConsumer() {
        new Thread(() -> {
            try {
                while (true) {
                    queue.take();
                    Thread.sleep(2);
                }
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }).start();
    }

    public void round(int round) {
        for (int i = 0; i < 5000; i++) {
            queue.add(new Item());
        }
    }
}

// leak: corpus.FuturesNeverTaken.results
class FuturesNeverTaken implements Program {
    final ExecutorService pool = Executors.newFixedThreadPool(2);
    final CompletionService<Item> results = new ExecutorCompletionService<>(pool);

    public void round(int round) throws Exception {
        for (int i = 0; i < 1000; i++) {
            results.submit(Item::new).get();
        }
    }
}

// leak: java.lang.ApplicationShutdownHooks.hooks
class ShutdownHooks implements Program {
    public void round(int round) {
        for (int i = 0; i < 100; i++) {
            byte[] state = new byte[2000];
            Runtime.getRuntime().addShutdownHook(new Thread(() -> state[0]++));
        }
    }
}

// leak: corpus.Proxies.stubs
class Proxies implements Program {
    static final Map<Object, Object> stubs = new IdentityHashMap<>();

    public void round(int round) {
        for (int i = 0; i < 1000; i++) {
            Item target = new Item();
            stubs.put(Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (proxy, method, args) -> method.invoke(target, args)), "stub");
        }
    }
}

// leak: corpus.FieldsOfAThread$Worker.seen java.lang.Long
class FieldsOfAThread implements Program {
    static class Worker extends Thread {
        final Set<Long> seen = new TreeSet<>();

        public void run() {
            while (true) {
                java.util.concurrent.locks.LockSupport.park();
            }
        }
    }

    final Worker worker = new Worker();

    public void round(int round) {
        if (round == 0) {
            worker.start();
        }
        for (int i = 0; i < 3000; i++) {
            worker.seen.add(round * 10_000L + i);
        }
    }
}

// leak: corpus.ReplacedByteBuffer.journal
class ReplacedByteBuffer implements Program {
    ByteBuffer journal = ByteBuffer.allocate(1024);

    public void round(int round) {
        for (int i = 0; i < 50_000; i++) {
            if (!journal.hasRemaining()) {
                journal = ByteBuffer.allocate(2 * journal.capacity()).put(journal.array());
            }
            journal.putLong(i);
        }
    }
}

// leak: corpus.Chunks.pages
class Chunks implements Program {
    static long[][] pages = new long[4096][];
    static int size;

    public void round(int round) {
        for (int i = 0; i < 40; i++) {
            pages[size++] = new long[1024];
        }
    }
}

// healthy
class SoftCache implements Program {
    static final Map<Integer, SoftReference<Item>> cache = new ConcurrentHashMap<>();

    public void round(int round) {
        for (int i = 0; i < 4000; i++) {
            cache.put((round * 4000 + i) % 9000, new SoftReference<>(new Item()));
        }
    }
}

// healthy
class Churning implements Program {
    static final Map<Integer, List<Item>> carts = new ConcurrentHashMap<>();

    Churning() {
        Random random = new Random();
        Runnable shop = () -> carts.put(random.nextInt(3000), new ArrayList<>(Collections.nCopies(random.nextInt(20), new Item())));
        for (int i = 0; i < 40_000; i++) {
            shop.run();
        }
        Executors.newScheduledThreadPool(1).scheduleAtFixedRate(shop, 0, 100, TimeUnit.MICROSECONDS);
    }

    public void round(int round) throws Exception {
        Thread.sleep(50);
    }
}

// healthy
class ManySmallLists implements Program {
    static class User {
        final Deque<Item> recent = new ArrayDeque<>(4);
    }

    final List<User> users = new ArrayList<>();
    final Random random = new Random(5);

    public void round(int round) {
        while (users.size() < 50_000) {
            users.add(new User());
        }
        for (User user : users) {
            user.recent.clear();
            user.recent.addAll(Ballast.list.subList(0, random.nextInt(4)));
        }
    }
}

// healthy
class RotatedLog implements Program {
    StringWriter log = new StringWriter();

    public void round(int round) {
        if (round % 4 == 3) {
            log = new StringWriter();
        }
        log.write(new char[300_000], 0, 300_000);
    }
}

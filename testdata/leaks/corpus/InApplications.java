package corpus;

import java.beans.PropertyChangeSupport;
import java.io.*;
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.logging.*;

// leak: corpus.Trie.root
// needs a graph
class Trie implements Program {
    static class Node {
        final Map<Integer, Node> children = new HashMap<>();
        Item item;
    }

    static final Node root = new Node();

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            Node node = root;
            for (int rest = round * 2000 + i; rest > 0; rest /= 10) {
                node = node.children.computeIfAbsent(rest % 10, digit -> new Node());
            }
            node.item = new Item();
        }
    }
}

// leak: corpus.SearchTree.root
class SearchTree implements Program {
    static class Node {
        final Item item = new Item();
        int key;
        Node left, right, parent;
    }

    Node root;
    final Random random = new Random(4);

    Node insert(Node at, Node parent, int key) {
        if (at == null) {
            at = new Node();
            at.key = key;
            at.parent = parent;
        } else if (key < at.key) {
            at.left = insert(at.left, at, key);
        } else {
            at.right = insert(at.right, at, key);
        }
        return at;
    }

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            root = insert(root, null, random.nextInt());
        }
    }
}

// leak: corpus.ChainedTable.buckets
class ChainedTable implements Program {
    static class Entry {
        final Item value = new Item();
        Entry next;
    }

    final Entry[] buckets = new Entry[1024];

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            Entry entry = new Entry();
            entry.next = buckets[entry.value.id % buckets.length];
            buckets[entry.value.id % buckets.length] = entry;
        }
    }
}

// leak: corpus.HotKey.byTopic corpus.Item
class HotKey implements Program {
    static final Map<String, List<Item>> byTopic = new ConcurrentHashMap<>();

    HotKey() {
        for (int i = 0; i < 30_000; i++) {
            byTopic.put("topic" + i, new ArrayList<>(Collections.singleton(new Item())));
        }
    }

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            byTopic.get("topic777").add(new Item());
        }
    }
}

// leak: corpus.StrangersInALargeMap.registry corpus.StrangersInALargeMap$Ticket
class StrangersInALargeMap implements Program {
    static class Ticket {
        final long[] stamps = new long[100];
    }

    static final Map<Object, Object> registry = new HashMap<>(Ballast.concurrentMap);

    public void round(int round) {
        for (int i = 0; i < 50; i++) {
            registry.put(round * 50 + i, new Ticket());
        }
    }
}

// leak: corpus.BeanListeners.changes
class BeanListeners implements Program {
    final PropertyChangeSupport changes = new PropertyChangeSupport(this);

    public void round(int round) {
        for (int i = 0; i < 500; i++) {
            Item item = new Item();
            changes.addPropertyChangeListener(event -> item.run());
        }
    }
}

// leak: corpus.LogHandlers.LOG
class LogHandlers implements Program {
    static final Logger LOG = Logger.getLogger("audit");

    public void round(int round) {
        for (int i = 0; i < 300; i++) {
            LOG.addHandler(new Handler() {
                final Item context = new Item();

                public void publish(LogRecord record) {}

                public void flush() {}

                public void close() {}
            });
        }
    }
}

// leak: java.io.DeleteOnExitHook.files java.lang.String
class DeleteOnExit implements Program {
    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            new File("no-such-folder", "upload-" + round + "-" + i + ".tmp").deleteOnExit();
        }
    }
}

// leak: corpus.ObjectStream.out
class ObjectStream implements Program {
    final ObjectOutputStream out = new ObjectOutputStream(new OutputStream() {
        public void write(int b) {}
    });

    ObjectStream() throws IOException {}

    public void round(int round) throws IOException {
        for (int i = 0; i < 3000; i++) {
            out.writeObject(new int[32]);
        }
    }
}

// leak: corpus.NeverCompleted.shutdown
// needs a graph
class NeverCompleted implements Program {
    static final CompletableFuture<Void> shutdown = new CompletableFuture<>();

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            shutdown.thenRun(new Item());
        }
    }
}

// leak: corpus.CancelledTasks.scheduler
class CancelledTasks implements Program {
    final ScheduledExecutorService scheduler = Executors.newScheduledThreadPool(1);

    public void round(int round) {
        scheduler.schedule(new Item(), 1, TimeUnit.HOURS);
        for (int i = 0; i < 3000; i++) {
            scheduler.schedule(new Item(), 2, TimeUnit.HOURS).cancel(false);
        }
    }
}

// leak: corpus.DeadReferences.observers java.lang.ref.WeakReference
class DeadReferences implements Program {
    static final List<WeakReference<Item>> observers = new Vector<>();

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            observers.add(new WeakReference<>(new Item()));
        }
    }
}

// leak: corpus.Concatenation.transcript
class Concatenation implements Program {
    static String transcript = "";

    public void round(int round) {
        transcript += String.join("", Collections.nCopies(20_000, "a line\n"));
    }
}

// leak: corpus.Capture.console
class Capture implements Program {
    final PrintStream console = new PrintStream(new ByteArrayOutputStream());

    public void round(int round) {
        for (int i = 0; i < 20_000; i++) {
            console.println("request " + i);
        }
    }
}

// leak: corpus.Versions.current
// needs a graph
class Versions implements Program {
    static class Version {
        final Item state = new Item();
        Change cause;
    }

    static class Change {
        Version before;
    }

    final AtomicReference<Version> current = new AtomicReference<>(new Version());

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            Version next = new Version();
            next.cause = new Change();
            next.cause.before = current.getAndSet(next);
        }
    }
}

// leak: corpus.ContextInThreadLocal$Context.spans corpus.Item
class ContextInThreadLocal implements Program {
    static class Context {
        final Deque<Item> spans = new ArrayDeque<>();
    }

    static final ThreadLocal<Context> context = ThreadLocal.withInitial(Context::new);
    final ExecutorService pool = Executors.newFixedThreadPool(8);

    public void round(int round) throws Exception {
        pool.invokeAll(Collections.nCopies(2000, () -> context.get().spans.add(new Item())));
    }
}

// leak: corpus.TwoIndexes.byId corpus.Item
class TwoIndexes implements Program {
    final Map<Integer, Item> byId = new ConcurrentSkipListMap<>();
    final Map<String, Item> byName = new Hashtable<>();

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            Item item = new Item();
            byId.put(item.id, item);
            byName.put(item.name, item);
        }
    }
}

// leak: corpus.MetricTags.counters
class MetricTags implements Program {
    static final ConcurrentMap<String, LongAdder> counters = new ConcurrentHashMap<>();

    public void round(int round) {
        for (int i = 0; i < 1500; i++) {
            counters.computeIfAbsent("GET /user/" + UUID.randomUUID(), path -> new LongAdder()).increment();
        }
    }
}

// leak: corpus.Suppressed.FAILURE
class Suppressed implements Program {
    static final Exception FAILURE = new IOException("connection lost");

    public void round(int round) {
        for (int i = 0; i < 500; i++) {
            FAILURE.addSuppressed(new IllegalStateException("retry " + i));
        }
    }
}

// leak: corpus.Mailboxes$Actor.inbox corpus.Item
// needs a graph
class Mailboxes implements Program {
    static class Actor {
        final Queue<Item> inbox = new ConcurrentLinkedQueue<>();
    }

    final Actor[] actors = new Actor[100_000];

    Mailboxes() {
        for (int i = 0; i < actors.length; i++) {
            actors[i] = new Actor();
            actors[i].inbox.addAll(Ballast.list.subList(0, i % 3));
        }
    }

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            actors[99_000].inbox.add(new Item());
        }
    }
}

// leak: corpus.UnderTraffic.open corpus.Item
class UnderTraffic implements Program {
    static final Map<Integer, Item> open = new ConcurrentHashMap<>();
    static final Queue<Item> recent = new ConcurrentLinkedQueue<>();

    public void round(int round) throws Exception {
        Random random = new Random(round);
        recent.clear();
        for (int i = random.nextInt(40_000); i > 0; i--) {
            recent.add(new Item());
        }
        for (int i = 200 + random.nextInt(600); i > 0; i--) {
            open.put(random.nextInt(), new Item());
        }
        Thread.sleep(random.nextInt(300));
    }
}

// leak: corpus.FewHugeBuffers.frames byte[]
class FewHugeBuffers implements Program {
    final List<byte[]> frames = new LinkedList<>();

    public void round(int round) {
        frames.add(new byte[4 << 20]);
    }
}

// leak: corpus.LoaderInThreadLocal.handlers corpus.PluginLoader class-loader
class LoaderInThreadLocal implements Program {
    static class Registration {
        Object handler;
    }

    static final ThreadLocal<Set<Registration>> handlers = ThreadLocal.withInitial(HashSet::new);

    public void round(int round) throws Exception {
        for (int i = 0; i < 3; i++) {
            Registration registration = new Registration();
            registration.handler = new PluginLoader().define().getDeclaredConstructor().newInstance();
            handlers.get().add(registration);
        }
    }
}

// leak: - corpus.Pollers$Poller thread
class Pollers implements Program {
    static class Poller extends Thread {
        final List<Item> buffer = new ArrayList<>(Arrays.asList(new Item(), new Item()));

        public void run() {
            while (true) {
                java.util.concurrent.locks.LockSupport.park();
            }
        }
    }

    public void round(int round) {
        for (int i = 0; i < 5; i++) {
            new Poller().start();
        }
    }
}

// healthy
class Handover implements Program {
    static final Deque<Item> free = new ArrayDeque<>();
    static final List<Item> inUse = new ArrayList<>();

    public void round(int round) {
        free.addAll(inUse);
        inUse.clear();
        for (int i = 0; i < 3000 + round * 7919 % 2000; i++) {
            inUse.add(free.isEmpty() ? new Item() : free.pop());
        }
    }
}

// healthy
class RingBuffer implements Program {
    final Item[] ring = new Item[10_000];
    int next;

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            ring[next++ % ring.length] = new Item();
        }
    }
}

// healthy
class LazyModules implements Program {
    static Object formats, patterns, zones;

    public void round(int round) throws Exception {
        switch (round) {
            case 1: formats = java.text.NumberFormat.getCurrencyInstance(Locale.GERMANY).format(1); break;
            case 2: patterns = java.security.MessageDigest.getInstance("SHA-256"); break;
            case 3: zones = java.time.ZonedDateTime.now(java.time.ZoneId.of("Asia/Tokyo")).toString(); break;
            case 4: Logger.getLogger("late").fine(Arrays.asList(1, 2).stream().map(String::valueOf).findAny().get()); break;
            default: javax.xml.parsers.DocumentBuilderFactory.newInstance().newDocumentBuilder();
        }
    }
}

// healthy
class ReusedBuffer implements Program {
    static final ByteArrayOutputStream buffer = new ByteArrayOutputStream();

    public void round(int round) {
        buffer.reset();
        int size = new int[] {100, 300, 200, 900, 400, 700}[round % 6];
        for (int i = 0; i < size; i++) {
            buffer.write(new byte[1024], 0, 1024);
        }
    }
}

// healthy
class ExpiringSessions implements Program {
    static class Session {
        final List<Item> items = new ArrayList<>();
    }

    final Deque<Session> sessions = new ConcurrentLinkedDeque<>();

    public void round(int round) {
        for (int i = 0; i < 500; i++) {
            sessions.add(new Session());
        }
        while (sessions.size() > 1500) {
            sessions.remove();
        }
        sessions.forEach(session -> session.items.add(new Item()));
    }
}

// healthy
class Generations implements Program {
    static Map<Integer, Item> young = new HashMap<>(), old = new HashMap<>();

    public void round(int round) {
        if (round % 3 == 0) {
            old = young;
            young = new HashMap<>();
        }
        for (int i = 0; i < 3000; i++) {
            young.put(young.size(), new Item());
        }
    }
}

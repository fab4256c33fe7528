package corpus;

import java.util.*;
import java.util.concurrent.*;

/** Large collections of Item that do not grow, although some have their content replaced. */
final class Ballast {
    static final int SIZE = 15_000;

    static final Map<Integer, Item> hashMap = new HashMap<>();
    static final Map<String, Item> concurrentMap = new ConcurrentHashMap<>();
    static final Map<Integer, Item> treeMap = Collections.synchronizedMap(new TreeMap<>());
    static final Map<Integer, List<Item>> nested = new HashMap<>();
    static final Set<Item> set = new LinkedHashSet<>();
    static final List<Item> list = new ArrayList<>();
    static final List<Item> linkedList = new LinkedList<>();
    static final Queue<Item> deque = new ArrayDeque<>();
    static final Queue<Item> blockingQueue = new LinkedBlockingQueue<>();
    static final Queue<Item> linkedQueue = new ConcurrentLinkedQueue<>();
    static final Item[] array = new Item[SIZE];
    static final StringBuilder text = new StringBuilder();
    static final ThreadLocal<List<Item>> local = ThreadLocal.withInitial(ArrayList::new);
    static List<Item> copyOnWrite;

    private static final Random random = new Random(1);

    static void fill() {
        for (int i = 0; i < SIZE; i++) {
            Item item = new Item();
            hashMap.put(i, new Item());
            concurrentMap.put(item.name, item);
            treeMap.put(i, item);
            nested.computeIfAbsent(i % 100, key -> new ArrayList<>()).add(item);
            set.add(item);
            list.add(new Item());
            linkedList.add(item);
            deque.add(new Item());
            blockingQueue.add(item);
            linkedQueue.add(item);
            array[i] = item;
            text.append(item.name);
            local.get().add(item);
        }
        copyOnWrite = new CopyOnWriteArrayList<>(list);
    }

    static void churn() {
        for (int i = 0; i < 500; i++) {
            hashMap.put(random.nextInt(SIZE), new Item());
        }
        int wanted = SIZE + random.nextInt(40);
        for (int i = 0; i < 500; i++) {
            deque.remove();
        }
        while (deque.size() < wanted) {
            deque.add(new Item());
        }
    }
}

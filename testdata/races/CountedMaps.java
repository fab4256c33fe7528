import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.IntStream;

/** Fills maps whose size is easily mistaken: keys and values side by side in one array, and a count that threads share. */
public class CountedMaps {
    static class Key {}

    static class Value {}

    static final Object identity = fill(new IdentityHashMap<>(), 300), immutable = copy(fill(new HashMap<>(), 500));
    static final Map<Object, Object> skipList = new ConcurrentSkipListMap<>();

    static Map<Object, Object> fill(Map<Object, Object> map, int entries) {
        for (int i = 0; i < entries; i++) {
            map.put(new Key(), new Value());
        }
        return map;
    }

    static Object copy(Map<Object, Object> map) {
        try {
            return Map.class.getMethod("copyOf", Map.class).invoke(null, map);
        } catch (ReflectiveOperationException e) {
            return map; // JDK 8 has no such method
        }
    }

    public static void main(String[] args) {
        IntStream.range(0, 200_000).parallel().forEach(i -> skipList.put(i, new Value()));
        System.gc();
        System.out.println("ok");
    }
}

import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;

/** Fills the maps that keep keys and values side by side in one array. */
public class PairedTables {
    static class Key {}

    static class Value {}

    static final Object identity = fill(new IdentityHashMap<>(), 300), immutable = copy(fill(new HashMap<>(), 500));

    static Map<Object, Object> fill(Map<Object, Object> map, int entries) {
        for (int i = 0; i < entries; i++) {
            map.put(new Key(), new Value());
        }
        return map;
    }

    // By reflection, so that it compiles for JDK 8.
    static Object copy(Map<Object, Object> map) {
        try {
            return Map.class.getMethod("copyOf", Map.class).invoke(null, map);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] args) {
        System.gc();
        System.out.println("ok");
    }
}

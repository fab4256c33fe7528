import java.util.Map;

/** Fills Guava caches of one segment and of many. It uses reflection, so that it compiles without Guava. */
public class GuavaCaches {
    static class Key {}

    static class Value {}

    static final Object one = cache(1, 300), many = cache(16, 5000);

    @SuppressWarnings("unchecked")
    static Object cache(int segments, int entries) {
        try {
            Class<?> builderClass = Class.forName("com.google.common.cache.CacheBuilder");
            Object builder = builderClass.getMethod("newBuilder").invoke(null);
            builderClass.getMethod("concurrencyLevel", int.class).invoke(builder, segments);
            builderClass.getMethod("maximumSize", long.class).invoke(builder, 1_000_000L);
            Object cache = builderClass.getMethod("build").invoke(builder);
            Map<Object, Object> map = (Map<Object, Object>) Class.forName("com.google.common.cache.Cache").getMethod("asMap").invoke(cache);
            for (int i = 0; i < entries; i++) {
                map.put(new Key(), new Value());
            }
            return cache;
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] args) {
        System.gc();
        System.out.println("ok");
    }
}

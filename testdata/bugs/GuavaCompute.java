package bugs;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;

/** Looks up ever new keys in a cache of 100 entries, with a function that fails. */
class GuavaCompute extends Driver {
    static final Cache<Integer, String> NAMES = CacheBuilder.newBuilder().maximumSize(100).build();

    void request(int number) {
        try {
            NAMES.asMap().computeIfAbsent(number, key -> {
                throw new IllegalStateException("no user " + key);
            });
        } catch (IllegalStateException expected) {
            // The application would answer "not found".
        }
    }
}

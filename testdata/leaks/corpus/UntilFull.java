package corpus;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Leaks until the heap is exhausted, and never asks for a collection. */
public final class UntilFull {
    static final Map<Integer, Item> orders = new HashMap<>();
    static volatile byte[] response;

    public static void main(String[] args) throws Exception {
        Ballast.fill();
        List<Item> working = new ArrayList<>();
        for (int i = 0; ; i++) {
            working.add(new Item());
            if (i % 4 == 0) {
                orders.put(i, new Item());
            }
            if (i % 1000 == 0) {
                // With only small objects, Shenandoah spends minutes on a full collection for each of the last few hundred.
                response = new byte[400 << 10];
            }
            if (working.size() == 30_000) {
                working.clear();
                Thread.sleep(20);
            }
        }
    }
}

package corpus;

import java.util.concurrent.atomic.AtomicInteger;

/** The element of both the leaks and the ballast. */
final class Item implements Runnable {
    private static final AtomicInteger IDS = new AtomicInteger();

    final int id = IDS.incrementAndGet();
    final String name = "item-" + id;
    final byte[] payload = new byte[64];

    @Override public void run() {}
}

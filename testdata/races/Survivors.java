import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Starts cycles in which a survivor holds a queue that is slow to count, while young collections are due. */
public class Survivors {
    static class Holder {
        final Queue<Object> queue;

        Holder(Queue<Object> queue) {
            this.queue = queue;
        }
    }

    static volatile Object sink;
    static Holder holder;

    public static void main(String[] args) {
        Queue<Object> queue = new ConcurrentLinkedQueue<>();
        for (int i = 0; i < 900_000; i++) {
            queue.add(args);
        }
        for (int i = 0; i < 1000; i++) {
            sink = new byte[100_000]; // until the queue is old
        }
        Thread allocator = new Thread(() -> {
            for (;;) {
                sink = new byte[10_000];
            }
        });
        allocator.setDaemon(true);
        allocator.start();
        for (int i = 0; i < 12; i++) {
            holder = new Holder(queue);
            System.gc();
        }
        System.out.println("ok");
    }
}

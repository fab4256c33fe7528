package corpus;

import java.util.*;
import java.util.concurrent.*;

// leak: corpus.HandMadeList.head corpus.Item
class HandMadeList implements Program {
    static class Node {
        final Node next;
        final Item item = new Item();

        Node(Node next) {
            this.next = next;
        }
    }

    static Node head;
    static Node archive;

    HandMadeList() {
        for (int i = 0; i < 50_000; i++) {
            archive = new Node(archive);
        }
    }

    public void round(int round) {
        for (int i = 0; i < 20_000; i++) {
            head = new Node(head);
        }
    }
}

// leak: corpus.HandMadeStack$Stack.elements corpus.Item
class HandMadeStack implements Program {
    static class Stack {
        Object[] elements = new Object[16];
        int size;

        void push(Object element) {
            if (size == elements.length) {
                elements = Arrays.copyOf(elements, 2 * size);
            }
            elements[size++] = element;
        }
    }

    final Stack undo = new Stack();

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            undo.push(new Item());
        }
    }
}

// leak: corpus.GrowingBuilder.log
class GrowingBuilder implements Program {
    static final StringBuilder log = new StringBuilder();

    public void round(int round) {
        for (int i = 0; i < 20_000; i++) {
            log.append("request ").append(i).append('\n');
        }
    }
}

// leak: corpus.GrowingArray.samples long[]
class GrowingArray implements Program {
    long[] samples = new long[1024];
    int size;

    public void round(int round) {
        for (int i = 0; i < 40_000; i++) {
            if (size == samples.length) {
                samples = Arrays.copyOf(samples, 2 * size);
            }
            samples[size++] = i;
        }
    }
}

// leak: corpus.ExecutorQueue.pool corpus.Item
class ExecutorQueue implements Program {
    static final ExecutorService pool = Executors.newSingleThreadExecutor();

    ExecutorQueue() {
        pool.submit(() -> new SynchronousQueue<>().take());
    }

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            pool.submit(new Item());
        }
    }
}

// leak: corpus.ThreadLocalInPool.trace corpus.Item
class ThreadLocalInPool implements Program {
    static final ThreadLocal<List<Item>> trace = ThreadLocal.withInitial(ArrayList::new);
    final ExecutorService pool = Executors.newFixedThreadPool(4);

    public void round(int round) throws Exception {
        pool.invokeAll(Collections.nCopies(2000, () -> trace.get().add(new Item())));
    }
}

// leak: corpus.Timeouts.timer corpus.Timeouts$Timeout
class Timeouts implements Program {
    static class Timeout extends TimerTask {
        final Item request = new Item();

        public void run() {}
    }

    final Timer timer = new Timer();

    public void round(int round) {
        for (int i = 0; i < 2000; i++) {
            timer.schedule(new Timeout(), TimeUnit.DAYS.toMillis(1));
        }
    }
}

// leak: corpus.Decorators.handler
// needs a graph
class Decorators implements Program {
    static Runnable handler = () -> {};

    public void round(int round) {
        for (int i = 0; i < 1000; i++) {
            Runnable before = handler;
            Item item = new Item();
            handler = () -> {
                before.run();
                item.run();
            };
        }
    }
}

// leak: corpus.ThirdParty.index corpus.Item
class ThirdParty implements Program {
    final com.google.common.standin.Bag index = new com.google.common.standin.Bag();

    public void round(int round) {
        for (int i = 0; i < 3000; i++) {
            index.add(new Item());
        }
    }
}

// leak: corpus.LocalVariable.lambda$new$0 corpus.Item
// needs a graph
class LocalVariable implements Program {
    final SynchronousQueue<Integer> work = new SynchronousQueue<>();

    LocalVariable() {
        new Thread(() -> {
            List<Item> done = new ArrayList<>();
            try {
                while (true) {
                    for (int i = work.take(); i > 0; i--) {
                        done.add(new Item());
                    }
                }
            } catch (InterruptedException e) {
                System.out.println(done.size());
            }
        }).start();
    }

    public void round(int round) throws Exception {
        work.put(3000);
        work.put(0);
    }
}

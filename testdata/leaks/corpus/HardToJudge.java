package corpus;

import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import java.util.zip.Deflater;

// One class of signal serves a few channels that leak and many messages that do not.
// leak: corpus.SharedSignalClass$Signal.observers corpus.Item
// says: held by  corpus.SharedSignalClass\$Signal.observers
// with graphs: channels\s+> SharedSignalClass\$Channel.closed
class SharedSignalClass implements Program {
    static class Signal {
        final List<Runnable> observers = new ArrayList<>(1);
    }

    static class Channel {
        final Signal closed = new Signal();
    }

    static class Message {
        final Signal sent = new Signal();
    }

    static final Channel[] channels = {new Channel(), new Channel(), new Channel()};
    static final Message[] outbox = new Message[2000];

    public void round(int round) {
        for (int i = 0; i < outbox.length; i++) {
            outbox[i] = new Message();
            outbox[i].sent.observers.add(Ballast.array[i]);
            channels[i % channels.length].closed.observers.add(new Item());
        }
    }
}

// leak: corpus.ReaderKeepsItsStart.read corpus.ReaderKeepsItsStart$Cell
// needs a graph
// with graphs: thread "reader"
class ReaderKeepsItsStart implements Program {
    static class Cell {
        final long[] record = new long[40];
        Cell following;
    }

    final SynchronousQueue<Integer> orders = new SynchronousQueue<>();

    ReaderKeepsItsStart() {
        new Thread(this::read, "reader").start();
    }

    void read() {
        Cell first = new Cell();
        try {
            for (Cell cell = first; ; ) {
                for (int n = orders.take(); n > 0; n--) {
                    cell = cell.following = new Cell();
                }
            }
        } catch (InterruptedException e) {
            System.out.println(first.record.length);
        }
    }

    public void round(int round) throws Exception {
        orders.put(2000);
        orders.put(0);
    }
}

// healthy
// says: ^grew and stayed(?s:.*)\+12 MB  byte
// with graphs: ThreadLocal .*OneLargeReport.scratch
class OneLargeReport implements Program {
    static final ThreadLocal<byte[][]> scratch = ThreadLocal.withInitial(() -> new byte[1][0]);
    final ExecutorService pool = Executors.newFixedThreadPool(4);

    public void round(int round) throws Exception {
        CountDownLatch everyThread = new CountDownLatch(4);
        pool.invokeAll(Collections.nCopies(4, () -> {
            everyThread.countDown();
            everyThread.await();
            int needed = round == 3 ? 3_000_000 : 100;
            return scratch.get()[0].length < needed ? scratch.get()[0] = new byte[needed] : null;
        }));
    }
}

class Lru<V> extends LinkedHashMap<Integer, V> {
    @Override protected boolean removeEldestEntry(Map.Entry<Integer, V> eldest) {
        return size() > 100_000;
    }
}

// leak: corpus.HalfFullCache.byKey corpus.Item
// says: snapshots; a cache that is levelling off\n
// rounds: 7
class HalfFullCache implements Program {
    static final Map<Integer, Item> byKey = new Lru<>();
    static volatile byte[] request;
    final Random random = new Random(7);

    public void round(int round) {
        for (int i = 0; i < 5000; i++) {
            request = new byte[4000];
            byKey.computeIfAbsent(random.nextInt(45_000), key -> new Item());
        }
    }
}

// A trickle beside a cache that fills fast, and buffers of the same class that come and go.
// leak: corpus.TrickleInTheNoise.subscribers corpus.TrickleInTheNoise$Subscriber
// leak: corpus.TrickleInTheNoise.thumbnails byte[]
// says: ^1\. .*heap full(?s:.*)\n2\. .*a cache of a type that evicts
class TrickleInTheNoise implements Program {
    static class Subscriber {
        final byte[] filter = new byte[48];
    }

    static final List<Subscriber> subscribers = new CopyOnWriteArrayList<>();
    static final Map<Integer, byte[]> thumbnails = new Lru<>();
    static final List<byte[]> uploads = new ArrayList<>();

    public void round(int round) {
        uploads.clear();
        for (int i = round * 5 % 7 * 300; i > 0; i--) {
            uploads.add(new byte[4000]);
        }
        for (int i = 0; i < 3000; i++) {
            thumbnails.put(thumbnails.size(), new byte[500]);
            if (i % 30 == 0) {
                subscribers.add(new Subscriber());
            }
        }
    }
}

// leak: corpus.IdleAtTheEnd.journal corpus.Item
// rounds: 9
class IdleAtTheEnd implements Program {
    static final List<Item> journal = new ArrayList<>();
    static volatile byte[] request;

    public void round(int round) {
        for (int i = 0; i < 1000; i++) {
            journal.add(new Item());
            request = new byte[40_000];
        }
    }

    public boolean isIdle(int round) {
        return round >= 5;
    }
}

// leak: corpus.SlicesNeverReturned.slabs java.nio.DirectByteBuffer off-heap
// flags: -XX:MaxDirectMemorySize=200m
// says: out of direct buffers in about(?s:.*)offheap=on
class SlicesNeverReturned implements Program {
    static final List<ByteBuffer> slabs = new ArrayList<>();

    public void round(int round) {
        slabs.add(ByteBuffer.allocateDirect(4 << 20));
    }
}

// leak: - native off-heap
// leak: corpus.CompressorsNeverEnded.open java.util.zip.Deflater
// says: resident memory grows
class CompressorsNeverEnded implements Program {
    static final List<Deflater> open = new ArrayList<>();

    public void round(int round) {
        for (int i = 0; i < 200; i++) {
            open.add(new Deflater());
        }
    }
}

// leak: corpus.FilesNeverClosed.streams java.io.FileDescriptor file-descriptor
// says: descriptors/h
class FilesNeverClosed implements Program {
    static final List<FileInputStream> streams = new ArrayList<>();

    public void round(int round) throws IOException {
        for (int i = 0; i < 20; i++) {
            streams.add(new FileInputStream("/dev/null"));
        }
    }
}

// The pool fills once, and then a library's field grows in each of its members.
// leak: * corpus.Item
class InsideAFullPool implements Program {
    static final List<com.google.common.standin.Bag> pool = new ArrayList<>();
    static final com.google.common.standin.Bag unused = new com.google.common.standin.Bag();

    public void round(int round) {
        while (round > 0 && pool.size() < 8) {
            pool.add(new com.google.common.standin.Bag());
        }
        for (int i = 0; round > 0 && i < 3000; i++) {
            pool.get(i % 8).add(new Item());
        }
    }
}

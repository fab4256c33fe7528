package corpus;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;

/** Defines one class anew, as a redeployment does. */
class PluginLoader extends ClassLoader {
    public static class Plugin {
        static final List<byte[]> resources = new ArrayList<>(Collections.singleton(new byte[4096]));
    }

    Class<?> define() throws IOException {
        try (InputStream in = getResourceAsStream("corpus/PluginLoader$Plugin.class")) {
            byte[] code = new byte[in.available()];
            new DataInputStream(in).readFully(code);
            return defineClass(null, code, 0, code.length);
        }
    }
}

// leak: corpus.Redeploys.plugins corpus.PluginLoader class-loader
class Redeploys implements Program {
    static final List<Object> plugins = new ArrayList<>();

    public void round(int round) throws Exception {
        for (int i = 0; i < 30; i++) {
            plugins.add(new PluginLoader().define().getDeclaredConstructor().newInstance());
        }
    }
}

// leak: corpus.ClassesAsKeys.names corpus.PluginLoader class-loader
class ClassesAsKeys implements Program {
    final Map<Class<?>, String> names = new HashMap<>();

    public void round(int round) throws Exception {
        for (int i = 0; i < 30; i++) {
            names.put(new PluginLoader().define(), "plugin");
        }
    }
}

// leak: - java.lang.Thread thread
class ForgottenPools implements Program {
    public void round(int round) throws Exception {
        for (int i = 0; i < 12; i++) {
            Executors.newFixedThreadPool(1).submit(new Item()).get();
        }
    }
}

// options: offheap=on
// leak: corpus.DirectBuffers.inFlight java.nio.DirectByteBuffer off-heap
// allocated at: corpus.DirectBuffers.round
class DirectBuffers implements Program {
    static final Queue<ByteBuffer> inFlight = new ArrayDeque<>();

    public void round(int round) {
        for (int i = 0; i < 20; i++) {
            inFlight.add(ByteBuffer.allocateDirect(256 << 10));
        }
    }
}

// options: offheap=on
// leak: - native off-heap
// allocated at: corpus.NeverFreed.round
class NeverFreed implements Program {
    public void round(int round) throws Exception {
        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        for (int i = 0; i < 20; i++) {
            ((sun.misc.Unsafe) field.get(null)).allocateMemory(256 << 10);
        }
    }
}

// options: alloc=on
// leak: corpus.WithSite.pages byte[]
// allocated at: corpus.WithSite.render
class WithSite implements Program {
    static final List<byte[]> pages = new ArrayList<>();
    static volatile byte[] scratch;

    static byte[] render() {
        return new byte[8192];
    }

    public void round(int round) {
        for (int i = 0; i < 800; i++) {
            pages.add(render());
            scratch = new byte[32768];
        }
    }
}

// Each thread of a pool that never shrinks brings its own buffer and its own list.
// leak: - java.lang.Thread thread
// says: SwellingPool.buffer grows too
class SwellingPool implements Program {
    static final ThreadLocal<byte[]> buffer = ThreadLocal.withInitial(() -> new byte[64 << 10]);
    static final ThreadLocal<List<Item>> recent = ThreadLocal.withInitial(ArrayList::new);
    final ExecutorService pool = Executors.newFixedThreadPool(10_000);

    public void round(int round) throws Exception {
        for (int i = 0; i < 15; i++) {
            pool.submit(() -> {
                while (recent.get().size() < 200) {
                    recent.get().add(new Item());
                }
                return buffer.get();
            }).get();
        }
    }
}

// The threads that pile up are not those whose ThreadLocal does.
// leak: - java.lang.Thread thread
// leak: corpus.TraceBesideThreads.trace corpus.Item
class TraceBesideThreads implements Program {
    static final ThreadLocal<List<Item>> trace = ThreadLocal.withInitial(ArrayList::new);

    public void round(int round) throws Exception {
        for (int i = 0; i < 12; i++) {
            Executors.newFixedThreadPool(1).submit(new Item()).get();
        }
        for (int i = 0; i < 2000; i++) {
            trace.get().add(new Item());
        }
    }
}

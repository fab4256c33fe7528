import a.Pool;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Adler32;

/** Calls methods a known number of times. */
public class Caller {
    interface Shape {
        int sides();

        default int corners() { return sides(); }
    }

    /** Defines its own Pool without naming it, and delegates only the classes under java. */
    static class Isolated extends ClassLoader {
        final boolean strict;

        Isolated(boolean strict) { this.strict = strict; }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith("java.") || strict && name.contains("Heaptap")) throw new ClassNotFoundException(name);
            return Class.forName(name, false, null);
        }

        Runnable newPool() throws Exception {
            byte[] file = Files.readAllBytes(Paths.get(Caller.class.getResource("a/Pool.class").toURI()));
            return (Runnable) defineClass(null, file, 0, file.length).getConstructor().newInstance();
        }
    }

    static void rounds(Runnable pool, int threads, int rounds) throws Exception {
        List<Thread> all = new ArrayList<>();
        for (int i = 0; i < threads; i++) {
            Thread thread = new Thread(() -> {
                for (int round = 0; round < rounds; round++) pool.run();
            });
            thread.start();
            all.add(thread);
        }
        for (Thread thread : all) thread.join();
    }

    static Object perform(String command) throws Exception {
        switch (command) {
            case "threads": // more of them than there are stripes
                rounds(new Pool(), 100, 500);
                break;
            case "loaders":
                URL[] path = {Caller.class.getProtectionDomain().getCodeSource().getLocation()};
                rounds((Runnable) new URLClassLoader(path, null).loadClass("a.Pool").getConstructor().newInstance(), 1, 3);
                rounds(new Isolated(false).newPool(), 1, 4);
                break;
            case "strict":
                new Isolated(true).newPool().run();
                break;
            case "others":
                new Adler32().reset();
                new java.util.TreeMap<String, String>().pollLastEntry();
                new java.sql.Timestamp(0).getNanos();
                Shape triangle = () -> 3;
                return triangle.corners();
            case "line":
                return Pool.line();
            case "edited":
                return new String(OtherAgent.lastSeen, "ISO-8859-1").contains("HeaptapCalls");
            case "retransform":
                OtherAgent.instrumentation.retransformClasses(Pool.class);
                OtherAgent.redefineAsLastSeen(Pool.class);
                break;
            default:
                throw new IllegalArgumentException(command);
        }
        return "";
    }

    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        System.out.println("ok");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) System.out.println("ok " + perform(line));
    }
}

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;

/**
 * Builds a heap, then obeys one command a line and answers each with "ok" and a number.
 * Arguments: shape, objects, classes.
 */
public final class Workload {
    static Object heap;
    static volatile Object garbage;
    static Recording recording;
    static final Map<Integer, String> leaked = new HashMap<>();

    interface Commands {
        Number obey(String command) throws Exception;
    }

    public static void main(String[] args) throws Exception {
        heap = Shapes.build(args[0], Integer.parseInt(args[1]), Integer.parseInt(args[2]));
        serve(Workload::obey);
    }

    static void serve(Commands commands) throws Exception {
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        System.out.println("ok");
        for (String command; (command = lines.readLine()) != null; ) {
            System.out.println("ok " + commands.obey(command));
        }
    }

    static long obey(String command) throws Exception {
        if (command.startsWith("leak ")) {
            return leak(Integer.parseInt(command.substring("leak ".length())));
        }
        if (command.startsWith("churn ")) {
            return churn(Integer.parseInt(command.substring("churn ".length())));
        }
        switch (command) {
            case "collect": return collect();
            case "collect-and-probe": return collectAndProbe();
            case "allocate": return allocate();
            case "start-jfr": return startJfr();
            case "stop-jfr": return stopJfr();
            default: throw new IllegalArgumentException(command);
        }
    }

    /** Has a static map hold so many objects, four to an entry. */
    static long leak(int objects) {
        if (leaked.size() > objects / 4) {
            leaked.clear();
        }
        while (leaked.size() < objects / 4) {
            leaked.put(leaked.size(), Integer.toString(leaked.size()));
        }
        return leaked.size();
    }

    /** Returns the nanoseconds that one requested collection took. */
    static long collect() {
        long start = System.nanoTime();
        System.gc();
        return System.nanoTime() - start;
    }

    /** Asks for safepoints all through a concurrent cycle, so the log shows how long each took to reach. */
    static long collectAndProbe() {
        Thread collector = new Thread(System::gc);
        collector.start();
        long probes = 0;
        for (; collector.isAlive(); probes++) {
            Thread.getAllStackTraces();
            LockSupport.parkNanos(2_000_000);
        }
        return probes;
    }

    /** Allocates so many MiB, of which a tenth lives long enough to grow old. */
    static long churn(int mebibytes) {
        Object[] recent = new Object[1 << 16];
        for (long i = 0; i < mebibytes * 4096L; i++) {
            garbage = new byte[240];
            if (i % 10 == 0) {
                recent[(int) (i / 10 % recent.length)] = garbage;
            }
        }
        return mebibytes;
    }

    /** Makes garbage for 20 young collections, and returns the nanoseconds for each MiB of it. */
    static long allocate() {
        long start = System.nanoTime();
        long mebibytes = 0;
        for (long end = collections() + 20; collections() < end; mebibytes++) {
            for (int i = 0; i < 16 * 1024; i++) {
                garbage = new byte[48];
            }
        }
        return (System.nanoTime() - start) / mebibytes;
    }

    static long collections() {
        long sum = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            sum += collector.getCollectionCount();
        }
        return sum;
    }

    static long startJfr() {
        recording = new Recording();
        recording.enable("jdk.ObjectCountAfterGC");
        recording.start();
        return 0;
    }

    /** Returns the number of events, as proof that JFR was counting. */
    static long stopJfr() throws Exception {
        Path file = Paths.get("events.jfr");
        recording.stop();
        recording.dump(file);
        recording.close();
        long count = 0;
        try (RecordingFile events = new RecordingFile(file)) {
            for (; events.hasMoreEvents(); count++) {
                events.readEvent();
            }
        }
        Files.delete(file);
        return count;
    }
}

import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.zip.Deflater;

/**
 * A JVM to attach to. It prints "ready", then answers each line of stdin with "ok":
 *
 * <pre>
 * hold N     keep N more objects of class Target$Held
 * gc         System.gc()
 * collect    start a thread that allocates and calls System.gc() without end
 * soft       reply whether a softly reachable object is still there
 * committed  reply with the heap's committed size
 * files N    open files until N descriptors are left
 * thread     start a thread, and reply whether that worked
 * deflate N  start N threads that are nearly always in Deflater's JNI critical section
 * load PATH  load the library built from native.c, which the next two need
 * mlockall N call mlockall(N), and reply with its result
 * critical   start a thread that stays in a JNI critical section until the file "leave" exists
 * </pre>
 */
public class Target {
    static class Held {
        long a, b;
    }

    static final List<Held> held = new ArrayList<>();
    static final SoftReference<Object> soft = new SoftReference<>(new byte[1024]);
    static final List<FileInputStream> files = new ArrayList<>();
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = in.readLine()) != null; ) {
            System.out.println("ok ".concat(String.valueOf(run(line.split(" ")))));
        }
    }

    static native int mlockall(int flags);

    static native void stayCritical(byte[] array);

    static Object run(String[] words) throws IOException {
        switch (words[0]) {
            case "hold":
                for (int i = Integer.parseInt(words[1]); i > 0; i--) {
                    held.add(new Held());
                }
                return held.size();
            case "gc":
                System.gc();
                return "";
            case "collect":
                return startDaemon(Target::collectForever);
            case "soft":
                return soft.get() != null;
            case "committed":
                return Runtime.getRuntime().totalMemory();
            case "files":
                return leaveDescriptors(Integer.parseInt(words[1]));
            case "thread":
                return startDaemon(new Thread());
            case "deflate":
                for (int i = Integer.parseInt(words[1]); i > 0; i--) {
                    startDaemon(Target::deflateForever);
                }
                return "";
            case "load":
                System.load(words[1]);
                return "";
            case "mlockall":
                return mlockall(Integer.parseInt(words[1]));
            case "critical":
                return startDaemon(() -> stayCritical(new byte[16]));
            default:
                throw new IllegalArgumentException(words[0]);
        }
    }

    static boolean startDaemon(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        try {
            thread.start();
            return true;
        } catch (OutOfMemoryError noThread) {
            return false;
        }
    }

    static int leaveDescriptors(int free) throws IOException {
        try {
            while (true) {
                files.add(new FileInputStream("/dev/null"));
            }
        } catch (IOException noneLeft) {
            for (int i = 0; i < free; i++) {
                files.remove(0).close();
            }
            return files.size();
        }
    }

    static void deflateForever() {
        byte[] input = new byte[1 << 18];
        byte[] output = new byte[1 << 19];
        new Random(1).nextBytes(input);
        Deflater deflater = new Deflater();
        while (true) {
            deflater.reset();
            deflater.setInput(input);
            deflater.finish();
            deflater.deflate(output);
        }
    }

    static void collectForever() {
        while (true) {
            for (int i = 0; i < 20_000; i++) {
                sink = new byte[200];
            }
            System.gc();
        }
    }
}

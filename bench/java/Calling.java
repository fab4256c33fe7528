import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;

/** Answers "named THREADS" and "unnamed THREADS" with the nanoseconds that each thread takes for a call. */
public class Calling {
    static final long DURATION = 300_000_000;
    static final int BATCH = 10_000;
    static volatile long sink;

    static long named(long x) { return x * 31 + 1; }

    static long unnamed(long x) { return x * 31 + 1; }

    static long namedBatch(long x) {
        for (int i = 0; i < BATCH; i++) x = named(x);
        return x;
    }

    static long unnamedBatch(long x) {
        for (int i = 0; i < BATCH; i++) x = unnamed(x);
        return x;
    }

    static double measure(boolean named) {
        long start = System.nanoTime(), calls = 0, elapsed;
        do {
            sink = named ? namedBatch(calls) : unnamedBatch(calls);
            calls += BATCH;
        } while ((elapsed = System.nanoTime() - start) < DURATION);
        return (double) elapsed / calls;
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ok");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            double[] times = new double[Integer.parseInt(words[1])];
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < times.length; i++) {
                int index = i;
                threads.add(new Thread(() -> times[index] = measure(words[0].equals("named"))));
            }
            threads.forEach(Thread::start);
            for (Thread thread : threads) thread.join();
            System.out.println("ok " + java.util.Arrays.stream(times).average().getAsDouble());
        }
    }
}

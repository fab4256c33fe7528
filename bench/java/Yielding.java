import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Answers each line with the nanoseconds that a virtual thread takes to yield. It needs one carrier. */
public class Yielding {
    static final int THREADS = 2, YIELDS = 5_000;

    public static void main(String[] args) throws Exception {
        // The other workloads are compiled with this one, on JDKs that have no virtual threads.
        ExecutorService virtual = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Callable<Void> yielder = () -> {
            for (int i = 0; i < YIELDS; i++) Thread.yield();
            return null;
        };
        System.out.println("ok");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        while (in.readLine() != null) {
            long start = System.nanoTime();
            virtual.invokeAll(Collections.nCopies(THREADS, yielder));
            System.out.println("ok " + (double) (System.nanoTime() - start) / (THREADS * YIELDS));
        }
    }
}

import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongSupplier;

/**
 * The matrix's workload, with commands that strain the collector and leave the known counts alone:
 *
 * <pre>
 * ballast P     hold data until P percent of the heap is in use
 * promote MB    replace MB megabytes of the ballast, in random places
 * garbage MB    allocate MB megabytes that die young
 * spike P       hold P percent of the heap more, or what fits, then let go
 * loaders N     load N classes, each in its own loader, and keep the newest 100 of all time
 * define N NAME hold N instances of a new class with this URL-encoded name
 * leak N        hold N more instances of one capturing lambda, and reply with its name
 * threads N     run N short threads
 * litter N      drop N finalizable objects, and keep N equal strings
 * sleep MS      do nothing
 * repeat A;B    run commands over and over on a new thread
 * stop          end those threads
 * strain MS A|B repeat A and B on a thread each for so long, without reading stdin meanwhile
 * </pre>
 */
public class Stress extends Workload {
    static final int LINKS = 16, LINK_BYTES = 256, CHAIN_BYTES = LINKS * LINK_BYTES;
    // Long names make anything that the agent keeps of a dead class show in the RSS.
    static final String PADDING = String.join("", Collections.nCopies(100, "_abcdefghi"));

    final List<Object> kept = new ArrayList<>();
    final Object[] newestClasses = new Object[100];
    final List<Thread> repeaters = new ArrayList<>();
    Link[] ballast = {};
    String[] strings;
    int classes;
    volatile boolean stopping;

    static class Link {
        final Link next;
        final byte[] payload = new byte[LINK_BYTES - 40];

        Link(Link next) { this.next = next; }
    }

    static class Litter {
        @Override
        protected void finalize() { sink = new Link(null); }
    }

    static class Leaker {
        static LongSupplier of(long captured) { return () -> captured; }
    }

    static Link chain() {
        Link chain = null;
        for (int i = 0; i < LINKS; i++) {
            chain = new Link(chain);
        }
        return chain;
    }

    @Override
    protected String run(String command) throws Exception {
        String[] words = command.split(" ", 3);
        int n = words.length > 1 && !words[0].equals("repeat") ? Integer.parseInt(words[1]) : 0;
        switch (words[0]) {
            case "ballast":
                fill(n);
                break;
            case "promote":
                for (long left = (long) n << 20; left > 0; left -= CHAIN_BYTES) {
                    ballast[ThreadLocalRandom.current().nextInt(ballast.length)] = chain();
                }
                break;
            case "garbage":
                for (long left = (long) n << 20; left > 0; left -= CHAIN_BYTES) {
                    sink = chain();
                }
                break;
            case "spike":
                spike(n);
                break;
            case "loaders":
                for (int i = 0; i < n; i++, classes++) {
                    newestClasses[classes % newestClasses.length] = Definer.instances("Passing" + classes + PADDING, 1 + classes % 7);
                }
                break;
            case "define":
                kept.add(Definer.instances(URLDecoder.decode(words[2], "UTF-8"), n));
                break;
            case "leak":
                for (int i = 0; i < n; i++) {
                    kept.add(Leaker.of(i));
                }
                return " " + Leaker.of(0).getClass().getName();
            case "threads":
                for (int i = 0; i < n; i++) {
                    Thread thread = new Thread(() -> sink = chain());
                    thread.start();
                    thread.join();
                }
                break;
            case "litter":
                strings = new String[n];
                for (int i = 0; i < n; i++) {
                    sink = new Litter();
                    strings[i] = "one of many equal strings " + i % 10;
                }
                break;
            case "sleep":
                Thread.sleep(n);
                break;
            case "repeat":
                repeat(command.substring("repeat ".length()).split(";"));
                break;
            case "strain":
                for (String commands : words[2].split("\\|")) {
                    repeat(commands.split(";"));
                }
                Thread.sleep(n);
                stop();
                break;
            case "stop":
                stop();
                break;
            default:
                return super.run(command);
        }
        return "";
    }

    void fill(int percent) {
        ballast = null;
        System.gc();
        Runtime runtime = Runtime.getRuntime();
        long wanted = runtime.maxMemory() / 100 * percent - (runtime.totalMemory() - runtime.freeMemory());
        Link[] chains = new Link[(int) Math.max(1, wanted / CHAIN_BYTES)];
        for (int i = 0; i < chains.length; i++) {
            chains[i] = chain();
        }
        ballast = chains;
    }

    void spike(int percent) {
        try {
            Link all = null;
            for (long left = Runtime.getRuntime().maxMemory() / 100 * percent; left > 0 && !stopping; left -= LINK_BYTES) {
                all = new Link(all);
            }
            sink = all == null;
        } catch (OutOfMemoryError expected) {
            // The chain is garbage again.
        }
    }

    void repeat(String[] commands) {
        Thread thread = new Thread(() -> {
            while (!stopping) {
                try {
                    for (String command : commands) {
                        run(command);
                    }
                } catch (OutOfMemoryError e) {
                    // Near exhaustion any thread may get one, and the next round can succeed.
                } catch (Throwable e) {
                    e.printStackTrace();
                    Runtime.getRuntime().halt(3);
                }
            }
        });
        thread.setDaemon(true);
        thread.start();
        repeaters.add(thread);
    }

    void stop() throws InterruptedException {
        stopping = true;
        while (!repeaters.isEmpty()) { // an iterator might not fit in the heap
            repeaters.remove(0).join();
        }
        stopping = false;
    }

    public static void main(String[] args) throws Exception {
        new Stress().serve();
    }
}

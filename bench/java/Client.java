import java.util.stream.IntStream;

/**
 * Loads a server on loopback. Each command is a number of requests, and the answer the nanoseconds
 * that they took. Requests go round a fixed set of keys, so the server's data stops growing.
 */
public abstract class Client {
    /** Writes or reads the data of one key. */
    abstract void request(int key, boolean write) throws Exception;

    interface Connector {
        Client connect(int port) throws Exception;
    }

    static final int CONNECTIONS = 2;
    int sent;

    /** Arguments: port, keys. */
    static void serve(String[] args, Connector connector) throws Exception {
        int keys = Integer.parseInt(args[1]) / CONNECTIONS;
        Client[] clients = new Client[CONNECTIONS];
        for (int i = 0; i < CONNECTIONS; i++) {
            clients[i] = connector.connect(Integer.parseInt(args[0]));
        }
        Workload.serve(requests -> {
            long start = System.nanoTime();
            IntStream.range(0, CONNECTIONS).parallel().forEach(i -> clients[i].send(Integer.parseInt(requests) / CONNECTIONS, i * keys, keys));
            return System.nanoTime() - start;
        });
    }

    /** Writes every key once, and from then on one request in five. */
    void send(int requests, int firstKey, int keys) {
        try {
            for (int i = 0; i < requests; i++, sent++) {
                request(firstKey + sent % keys, sent < keys || sent % 5 == 0);
            }
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}

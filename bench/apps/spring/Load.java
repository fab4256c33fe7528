import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;

/** Each key is a customer. Half of the reads come from the cache, and half from a query. */
public final class Load extends Client {
    final String customers;

    Load(int port) {
        customers = "http://127.0.0.1:" + port + "/customers/";
    }

    public static void main(String[] args) throws Exception {
        serve(args, Load::new);
    }

    @Override
    void request(int key, boolean write) throws Exception {
        String page = customers + key + (write || key % 2 == 0 ? "" : "/purchases");
        HttpURLConnection http = (HttpURLConnection) URI.create(page).toURL().openConnection(Proxy.NO_PROXY);
        http.setRequestMethod(write ? "PUT" : "GET");
        try (InputStream body = http.getInputStream()) {
            body.readAllBytes();
        }
    }
}

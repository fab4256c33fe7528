import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;

/** Each key is a visitor with a session. */
public final class Load extends Client {
    final Map<Integer, String> cookies = new HashMap<>();
    final String page;

    Load(int port) {
        page = "http://127.0.0.1:" + port + "/cart.jsp";
    }

    public static void main(String[] args) throws Exception {
        serve(args, Load::new);
    }

    @Override
    void request(int key, boolean write) throws Exception {
        HttpURLConnection http = (HttpURLConnection) URI.create(write ? page + "?fill" : page).toURL().openConnection(Proxy.NO_PROXY);
        http.setRequestProperty("Cookie", cookies.getOrDefault(key, ""));
        try (InputStream body = http.getInputStream()) {
            body.readAllBytes();
        }
        String cookie = http.getHeaderField("Set-Cookie");
        if (cookie != null) {
            cookies.put(key, cookie.split(";")[0]);
        }
    }
}

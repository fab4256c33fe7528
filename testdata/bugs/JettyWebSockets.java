package bugs;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.concurrent.CountDownLatch;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.websocket.api.WebSocketAdapter;
import org.eclipse.jetty.websocket.client.WebSocketClient;
import org.eclipse.jetty.websocket.server.WebSocketHandler;
import org.eclipse.jetty.websocket.servlet.WebSocketServletFactory;

/** Opens and closes sessions with one client, against a server of its own on loopback. */
class JettyWebSockets extends Driver {
    static final Server SERVER = new Server(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    static final WebSocketClient CLIENT = new WebSocketClient();

    public static class Chat extends WebSocketAdapter {
        final CountDownLatch closed = new CountDownLatch(1);
        final byte[] draft = new byte[16 << 10];

        public void onWebSocketClose(int status, String reason) {
            closed.countDown();
        }
    }

    JettyWebSockets() throws Exception {
        SERVER.setHandler(new WebSocketHandler() {
            public void configure(WebSocketServletFactory factory) {
                factory.register(WebSocketAdapter.class);
            }
        });
        SERVER.start();
        CLIENT.start();
    }

    int requestsPerRound() {
        return 25;
    }

    void request(int number) throws Exception {
        Chat chat = new Chat();
        CLIENT.connect(chat, URI.create("ws://" + SERVER.getURI().getAuthority() + "/")).get().close();
        chat.closed.await();
    }
}

package bugs;

import java.net.UnknownHostException;
import java.util.concurrent.ExecutionException;
import org.eclipse.jetty.client.HttpClient;

/** Calls ever new hosts, none of which resolves. The resolver is the driver's, so nothing is sent. */
class JettyDestinations extends Driver {
    static final HttpClient CLIENT = new HttpClient();

    JettyDestinations() throws Exception {
        CLIENT.setRemoveIdleDestinations(true);
        CLIENT.setSocketAddressResolver((host, port, promise) -> promise.failed(new UnknownHostException(host)));
        CLIENT.start();
    }

    void request(int number) throws Exception {
        try {
            CLIENT.GET("http://host-" + number + ".invalid/");
        } catch (ExecutionException expected) {
            // The application would try the next host.
        }
    }
}

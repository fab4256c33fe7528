package bugs;

import io.vertx.core.Context;
import io.vertx.core.Vertx;
import java.util.concurrent.CountDownLatch;

/** Takes a shared worker executor for each request, on one context, and closes it. */
class VertxExecutors extends Driver {
    static final Vertx VERTX = Vertx.vertx();
    static final Context CONTEXT = VERTX.getOrCreateContext();

    int requestsPerRound() {
        return 1000;
    }

    void request(int number) throws Exception {
        CountDownLatch done = new CountDownLatch(1);
        CONTEXT.runOnContext(nothing -> {
            VERTX.createSharedWorkerExecutor("reports").close();
            done.countDown();
        });
        done.await();
    }
}

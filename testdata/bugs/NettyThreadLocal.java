package bugs;

import io.netty.util.concurrent.FastThreadLocal;

/** Sets a thread-local for each request and removes it afterwards, on a thread that is not Netty's. */
class NettyThreadLocal extends Driver {
    static final FastThreadLocal<String> USER = new FastThreadLocal<>();

    int requestsPerRound() {
        return 5000;
    }

    void request(int number) {
        USER.set("user-" + number);
        USER.remove();
    }
}

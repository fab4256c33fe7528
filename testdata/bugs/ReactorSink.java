package bugs;

import reactor.core.publisher.Sinks;

/** Each request listens for the shutdown while it runs, and then cancels. */
class ReactorSink extends Driver {
    static final Sinks.One<String> SHUTDOWN = Sinks.one();

    void request(int number) {
        StringBuilder response = new StringBuilder(1000);
        SHUTDOWN.asMono().subscribe(response::append).dispose();
    }
}

package bugs;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;

/** Gives each job a counter and removes it afterwards, through a composite whose child adds a tag. */
class MicrometerRemoval extends Driver {
    static final CompositeMeterRegistry METERS = new CompositeMeterRegistry();

    MicrometerRemoval() {
        SimpleMeterRegistry backend = new SimpleMeterRegistry();
        backend.config().commonTags("region", "north");
        METERS.add(backend);
    }

    int requestsPerRound() {
        return 1000;
    }

    void request(int number) {
        Counter steps = METERS.counter("steps", "job", "job-" + number);
        steps.increment();
        METERS.remove(steps);
    }
}

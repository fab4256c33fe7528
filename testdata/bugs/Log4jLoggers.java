package bugs;

import org.apache.logging.log4j.LogManager;

/** Asks for a logger of its own for each job, and keeps none. */
class Log4jLoggers extends Driver {
    int requestsPerRound() {
        return 3000;
    }

    void request(int number) {
        LogManager.getLogger("jobs.import.job-" + number).debug("started");
    }
}

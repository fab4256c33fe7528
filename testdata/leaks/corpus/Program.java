package corpus;

/**
 * A program of the corpus. The comment above each says what heaptap must find:
 *
 * <ul>
 *   <li>"leak:" gives the holder ("-" for none), the class and the kind of each suspect; "healthy" says that there is none
 *   <li>"needs a graph" allows a suspect without a holder as long as there is no graph
 *   <li>"says:" is a pattern that the text must match, and "with graphs:" one for when there are graphs
 *   <li>"rounds:", "flags:" and "options:" are for the run, the JVM and the agent
 * </ul>
 */
interface Program {
    void round(int round) throws Exception;

    /** Whether there is only a collection in this round, and no work. */
    default boolean isIdle(int round) {
        return false;
    }
}

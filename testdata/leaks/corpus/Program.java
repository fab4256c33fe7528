package corpus;

/**
 * A program of the corpus. The comment above each says what heaptap must find: "leak:" gives the
 * holder ("-" for none), the class and the kind of each suspect, and "healthy" says that there is none.
 */
interface Program {
    void round(int round) throws Exception;
}

package corpus;

import java.util.ArrayList;
import java.util.List;

/** Exhausts the heap from a local variable within a few collections, and then carries on with an empty one. */
public final class Gulp {
    static void readAll() {
        List<byte[]> blocks = new ArrayList<>();
        while (blocks.add(new byte[1 << 20])) {}
    }

    public static void main(String[] args) {
        try {
            readAll();
        } catch (OutOfMemoryError e) {
            System.gc();
        }
    }
}

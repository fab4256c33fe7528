package a;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Methods in the shapes whose offsets an edit must move. It uses no other class of the test. */
public class Pool implements Supplier<String>, Runnable {
    public Pool() {}

    /** Has a bridge. */
    @Override public String get() { return "x"; }

    public int acquire() { return 1; }

    /** Begins with the target of a branch. */
    public int acquire(int n) {
        do n--; while (n > 0);
        return n;
    }

    public static synchronized long acquire(long n, String[] names) {
        List<StringBuilder> list = new ArrayList<>();
        list.add(new StringBuilder(n > 1 ? "ab" : "c")); // an uninitialized object in a frame
        switch ((int) n) {
            case 1: n += 10; break;
            case 2: n += 20; break;
            case 3: n += 30; break;
            default: n = 0;
        }
        switch ((int) n) {
            case 22: n += 100; break;
            case 100000: n = 0; break;
            default: n = -1;
        }
        try {
            return names.length;
        } catch (NullPointerException e) {
            return n + list.get(0).length();
        }
    }

    /** Needs no stack. */
    public void release() {}

    public static int line() {
        int unused = 0;
        return new Throwable().getStackTrace()[0].getLineNumber();
    }

    public static void größe𐐀() {}

    public native void outside();

    /** One round of calls, which checks that each still does what it did. */
    @Override public void run() {
        Supplier<String> bridged = this;
        release();
        größe𐐀();
        if (acquire() + acquire(3) + acquire(2, null) + bridged.get().length() != 126) throw new AssertionError();
    }
}

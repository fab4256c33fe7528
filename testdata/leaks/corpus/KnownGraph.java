package corpus;

import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;

/** Builds a graph whose references are known by construction, then collects for each line of input. */
public final class KnownGraph {
    static class Leaf {}

    static final class Special extends Leaf {}

    static class Base {
        Object inherited;
    }

    static final class Branch extends Base {
        Leaf always, sometimes;
        Branch sibling;
    }

    static final class Weak extends WeakReference<Leaf> {
        Weak(Leaf leaf) {
            super(leaf);
        }
    }

    static final class Soft extends SoftReference<Leaf> {
        Soft(Leaf leaf) {
            super(leaf);
        }
    }

    static final Branch[] branches = new Branch[120_000];
    static final Special special = new Special();

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 100_000; i++) {
            Branch branch = branches[i] = new Branch();
            branch.always = i % 1000 == 999 ? special : new Leaf();
            branch.sometimes = i % 3 == 0 ? branch.always : null;
            branch.sibling = i % 2 == 1 ? branches[i - 1] : null;
            branch.inherited = i % 10 == 0 ? new Weak(branch.always) : i % 10 == 1 ? new Soft(branch.always) : null;
        }
        System.out.println("ready");
        for (int c = System.in.read(); c >= 0; c = System.in.read()) {
            if (c == '\n') {
                System.gc();
                System.out.println("ok");
            }
        }
    }
}

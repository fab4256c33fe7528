/** Leaves ZGC only small gaps for its medium pages, and keeps a known number of arrays in those. */
public class MediumPages {
    static final class Kept {}

    static final int MB = 1 << 20;
    static final byte[][] large = new byte[8][];
    static final Kept[][] kept = new Kept[20][];

    public static void main(String[] args) {
        for (int i = 0; i < large.length; i++) {
            large[i] = new byte[5 * MB];
        }
        for (int i = 0; i < large.length; i += 2) {
            large[i] = null;
        }
        System.gc();
        for (int i = 0; i < kept.length; i++) {
            kept[i] = new Kept[MB / 16];
        }
        System.gc();
        System.out.println("ok");
    }
}

/** Keeps ten large arrays of known sizes, among garbage that is larger still. */
public class Arrays {
    static final Object[] KEPT = new Object[10];
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < KEPT.length; i++) {
            int megabytes = KEPT.length - i;
            KEPT[i] = i % 2 == 0 ? new long[megabytes << 17] : new short[megabytes << 19];
            garbage = new byte[12 << 20];
        }
        garbage = null;
        System.gc();
        System.out.println("ready");
        System.in.read();
    }
}

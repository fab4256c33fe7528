import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;

/**
 * Answers each line with a collection and "ok". At an "f" it first takes every free region of G1,
 * with no OutOfMemoryError. By then it has run all its code once, and allocates nothing more.
 */
public class Brink {
    static final int REGION = 1 << 20;
    static final byte[][] held = new byte[100][];

    public static void main(String[] args) throws Exception {
        FileInputStream in = new FileInputStream(FileDescriptor.in);
        FileOutputStream out = new FileOutputStream(FileDescriptor.out);
        byte[] ok = "ok\n".getBytes();
        System.out.println("ready");
        for (int command; (command = in.read()) >= 0; ) {
            long regions = Runtime.getRuntime().freeMemory() / REGION;
            for (int i = 0; command == 'f' && i < regions; i++) held[i] = new byte[REGION - 64];
            if (command != '\n') continue;
            System.gc();
            out.write(ok);
        }
        for (int i = 0; i < held.length; i++) held[i] = null;
    }
}

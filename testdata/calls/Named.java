import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;

/** Prints the names of its parameters, if it was compiled with -parameters. */
public class Named {
    public Named(long size) {}

    public void take(final int amount, String reason) {}

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        while (in.readLine() != null) {
            System.out.println("ok " + Arrays.toString(Named.class.getConstructor(long.class).getParameters())
                + " " + Arrays.toString(Named.class.getMethod("take", int.class, String.class).getParameters()));
        }
    }
}

import java.io.File;
import java.util.ArrayList;
import java.util.List;

/** Prints its pid, and works until there is input. Its argument is "leak", "healthy", or "brief" for no work. */
public final class Job {
    static final class Result {
        final byte[] content = new byte[2000];
    }

    static final List<Result> results = new ArrayList<>();
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        System.out.println("pid " + new File("/proc/self").getCanonicalFile().getName() + " " + System.getProperty("greeting"));
        while (!args[0].equals("brief") && System.in.available() == 0) {
            for (int i = 0; i < 10; i++) {
                garbage = new Result();
                if (args[0].equals("leak")) results.add(new Result());
            }
            Thread.sleep(10);
        }
    }
}

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;

/** Keeps as many capturing lambdas as its argument says, and an array of their hidden class. */
public class Lambdas {
    static final List<Object> kept = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            int captured = i;
            Runnable lambda = () -> System.out.println(captured);
            kept.add(lambda);
        }
        kept.add(Array.newInstance(kept.get(0).getClass(), 1));
        System.out.println("ready");
        new BufferedReader(new InputStreamReader(System.in)).readLine();
    }
}

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;

/** Leaks 10,000 orders for each line on stdin. */
public class Orders {
    static final class Order {
        final byte[] lines = new byte[100];
    }

    static final List<Order> pending = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        while (in.readLine() != null) {
            for (int i = 0; i < 10_000; i++) {
                pending.add(new Order());
            }
            System.out.println("ok");
        }
    }
}

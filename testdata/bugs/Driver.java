package bugs;

import java.io.BufferedReader;
import java.io.InputStreamReader;

/** Uses a library as an application would. For each line on stdin it does a round of work, and collects. */
public abstract class Driver {
    int requestsPerRound() {
        return 500;
    }

    abstract void request(int number) throws Exception;

    public static void main(String[] args) throws Exception {
        Driver driver = (Driver) Class.forName("bugs." + args[0]).getDeclaredConstructor().newInstance();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        int number = 0;
        while (in.readLine() != null) {
            for (int i = 0; i < driver.requestsPerRound(); i++) {
                driver.request(number++);
            }
            System.gc();
            System.out.println("ok");
        }
        System.exit(0);
    }
}

package corpus;

import java.io.BufferedReader;
import java.io.InputStreamReader;

/** Runs one program of the corpus: a round of its work and a collection for each line of input. */
public final class Run {
    static Program program;

    public static void main(String[] args) throws Exception {
        Ballast.fill();
        program = (Program) Class.forName("corpus." + args[0]).getDeclaredConstructor().newInstance();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (int round = 0; in.readLine() != null; round++) {
            if (!program.isIdle(round)) {
                Ballast.churn();
                program.round(round);
            }
            System.gc();
            System.out.println("ok");
        }
        Runtime.getRuntime().exit(0);
    }
}

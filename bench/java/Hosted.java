import java.lang.management.ManagementFactory;
import java.util.Arrays;
import javax.management.ObjectName;

/** Runs someone else's main class, with its arguments, and obeys Workload's commands beside it. */
public final class Hosted {
    public static void main(String[] args) throws Exception {
        new Thread(() -> run(args[0], Arrays.copyOfRange(args, 1, args.length)), "application").start();
        Workload.serve(command -> command.equals("redeploy") ? redeploy() : Workload.obey(command));
        System.exit(0);
    }

    static void run(String mainClass, String[] args) {
        try {
            Class.forName(mainClass).getMethod("main", String[].class).invoke(null, (Object) args);
        } catch (ReflectiveOperationException e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    /** Has Tomcat load its web application anew. */
    static long redeploy() throws Exception {
        ObjectName application = new ObjectName("Catalina:j2eeType=WebModule,name=//localhost/,J2EEApplication=none,J2EEServer=none");
        ManagementFactory.getPlatformMBeanServer().invoke(application, "reload", null, null);
        return 0;
    }
}

/** Formats the storage of a cluster of one, and starts its broker. */
public final class Broker {
    public static void main(String[] args) {
        kafka.tools.StorageTool.execute(new String[] {"format", "--cluster-id", "aGVhcHRhcC1iZW5jaG1hcg", "--config", args[0]}, System.err);
        kafka.Kafka.main(args);
    }
}

import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Each key is a customer with 10 orders, cached as a table and as an RDD. One request in 200 runs a job with a shuffle. */
public final class Reports {
    static final int ORDERS = 10, REQUESTS_PER_JOB = 200;

    public static void main(String[] args) throws Exception {
        // By default Spark remembers 1,000 jobs and starts up to 1,024 threads for queries, so it would still be warming up.
        SparkSession spark = SparkSession.builder().master("local[2]")
                .config("spark.ui.retainedJobs", 10).config("spark.ui.retainedStages", 10).config("spark.sql.ui.retainedExecutions", 5)
                .config("spark.sql.resultQueryStage.maxThreadThreshold", 2).config("spark.sql.shuffleExchange.maxThreadThreshold", 2)
                // Each stage keeps its metrics until a heartbeat, and here a minute's stages run in seconds.
                .config("spark.executor.heartbeatInterval", "3s")
                .config("spark.ui.enabled", false).config("spark.driver.host", "127.0.0.1").config("spark.driver.bindAddress", "127.0.0.1")
                .config("spark.local.dir", "scratch").config("spark.sql.shuffle.partitions", 2)
                .getOrCreate();
        spark.sparkContext().setLogLevel("WARN");
        Dataset<Row> orders = spark.range(ORDERS * Long.parseLong(args[1]))
                .selectExpr("id div " + ORDERS + " as customer", "id % 97 as price", "concat('order ', id) as note").cache();
        orders.createOrReplaceTempView("orders");
        JavaRDD<Row> rows = orders.javaRDD().cache();
        AtomicInteger requests = new AtomicInteger();
        Service.listen(args[0], (key, write) -> {
            int turn = requests.getAndIncrement() % (2 * REQUESTS_PER_JOB);
            if (turn == 0) {
                rows.map(row -> row.getLong(1)).countByValue();
            } else if (turn == REQUESTS_PER_JOB) {
                spark.sql("select price, count(*), max(note) from orders where customer % 2 = " + key % 2 + " group by price").collectAsList();
            }
        });
    }
}

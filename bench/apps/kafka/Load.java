import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.IntegerDeserializer;
import org.apache.kafka.common.serialization.IntegerSerializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Each key is a record of a compacted topic. Each connection has a topic, a producer and a consumer group. */
public final class Load extends Client {
    static final int KEYS_PER_PARTITION = 100, READS_PER_COMMIT = 20;
    static int topics;
    final String topic = "orders-" + topics++;
    final KafkaProducer<Integer, String> producer;
    final KafkaConsumer<Integer, String> consumer;
    int reads;

    Load(int port, int keys) throws Exception {
        Properties settings = new Properties();
        settings.putAll(Map.of("bootstrap.servers", "127.0.0.1:" + port, "group.id", topic, "auto.offset.reset", "earliest",
                "enable.auto.commit", "false", "linger.ms", "0", "enable.metrics.push", "false"));
        try (Admin admin = Admin.create(settings)) {
            NewTopic compacted = new NewTopic(topic, keys / KEYS_PER_PARTITION, (short) 1).configs(Map.of("cleanup.policy", "compact"));
            admin.createTopics(List.of(compacted)).all().get();
        }
        producer = new KafkaProducer<>(settings, new IntegerSerializer(), new StringSerializer());
        consumer = new KafkaConsumer<>(settings, new IntegerDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(topic));
        while (consumer.assignment().isEmpty()) {
            consumer.poll(Duration.ofMillis(100));
        }
    }

    public static void main(String[] args) throws Exception {
        serve(args, port -> new Load(port, Integer.parseInt(args[1]) / CONNECTIONS));
    }

    @Override
    void request(int key, boolean write) throws Exception {
        if (write) {
            producer.send(new ProducerRecord<>(topic, key, "order " + Math.random())).get();
            return;
        }
        consumer.poll(Duration.ZERO);
        if (++reads % READS_PER_COMMIT == 0) {
            consumer.commitSync();
        }
    }
}

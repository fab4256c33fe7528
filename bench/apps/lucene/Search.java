import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.IntField;
import org.apache.lucene.document.StringField;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.BooleanClause.Occur;
import org.apache.lucene.search.BooleanQuery;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.search.SearcherManager;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.store.ByteBuffersDirectory;

/** Each key is a document of an index in memory, which is searched while it is updated and merged. */
public final class Search {
    static final int WORDS = 100, VOCABULARY = 5000, PRICES = 1000, WRITES_PER_REFRESH = 50;
    final AtomicInteger writes = new AtomicInteger();
    final IndexWriter writer = new IndexWriter(new ByteBuffersDirectory(), new IndexWriterConfig());
    final SearcherManager searchers = new SearcherManager(writer, null);

    Search() throws Exception {}

    public static void main(String[] args) throws Exception {
        Search search = new Search();
        Service.listen(args[0], (key, write) -> {
            if (write) {
                search.update(key);
            } else {
                search.find(key);
            }
        });
    }

    static String word() {
        return "w" + ThreadLocalRandom.current().nextInt(VOCABULARY);
    }

    void update(int key) throws Exception {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < WORDS; i++) {
            text.append(word()).append(' ');
        }
        Document document = new Document();
        document.add(new StringField("id", Integer.toString(key), Field.Store.YES));
        document.add(new TextField("text", text.toString(), Field.Store.YES));
        document.add(new IntField("price", key % PRICES, Field.Store.NO));
        writer.updateDocument(new Term("id", Integer.toString(key)), document);
        if (writes.incrementAndGet() % WRITES_PER_REFRESH == 0) {
            searchers.maybeRefresh();
        }
    }

    void find(int key) throws Exception {
        Query query = new BooleanQuery.Builder()
                .add(new TermQuery(new Term("text", word())), Occur.MUST)
                .add(IntField.newRangeQuery("price", key % 10, PRICES / 2), Occur.FILTER)
                .build();
        IndexSearcher searcher = searchers.acquire();
        try {
            for (ScoreDoc hit : searcher.search(query, 1).scoreDocs) {
                searcher.storedFields().document(hit.doc);
            }
        } finally {
            searchers.release(searcher);
        }
    }
}

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;

/** Each key is a customer with 20 orders, in an indexed table in memory. */
public final class Load extends Client {
    final PreparedStatement merge, select;

    Load(int port) throws Exception {
        Connection database = DriverManager.getConnection("jdbc:h2:tcp://127.0.0.1:" + port + "/mem:shop");
        database.createStatement().execute(
                "create table if not exists orders(id int primary key, customer int, note varchar, price decimal(9, 2), placed timestamp);"
                + "create index if not exists by_customer on orders(customer)");
        merge = database.prepareStatement(
                "merge into orders select 20 * cast(?1 as int) + x, ?1, 'order ' || rand(), 100 * rand(), localtimestamp from system_range(0, 19)");
        select = database.prepareStatement("select sum(price), max(note) from orders where customer = ?");
    }

    public static void main(String[] args) throws Exception {
        serve(args, Load::new);
    }

    @Override
    void request(int key, boolean write) throws Exception {
        PreparedStatement statement = write ? merge : select;
        statement.setInt(1, key);
        statement.execute();
    }
}

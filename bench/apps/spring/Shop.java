package shop;

import jakarta.persistence.CascadeType;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RestController;

/** A REST service over Hibernate and a database in memory, with a cache. */
@SpringBootApplication
@EnableCaching
public class Shop {
    public static void main(String[] args) {
        SpringApplication.run(Shop.class, args);
    }
}

@Entity
class Customer {
    @Id int id;
    String name;
    @OneToMany(mappedBy = "customer", cascade = CascadeType.ALL) List<Purchase> purchases = new ArrayList<>();
}

@Entity
class Purchase {
    @Id @GeneratedValue long id;
    @ManyToOne Customer customer;
    BigDecimal price;
    Instant placed;
}

interface Customers extends JpaRepository<Customer, Integer> {}

interface Purchases extends JpaRepository<Purchase, Long> {
    List<Purchase> findByCustomerIdOrderByPrice(int id);
}

record Summary(String name, List<BigDecimal> prices) {}

@RestController
@Transactional
class Accounts {
    static final int PURCHASES = 5;
    final Customers customers;
    final Purchases purchases;

    Accounts(Customers customers, Purchases purchases) {
        this.customers = customers;
        this.purchases = purchases;
    }

    @PutMapping("/customers/{id}")
    @CachePut("summaries")
    public Summary write(@PathVariable("id") int id) {
        Customer customer = customers.findById(id).orElseGet(() -> newCustomer(id));
        for (Purchase purchase : customer.purchases) {
            purchase.price = BigDecimal.valueOf(Math.round(10_000 * Math.random()), 2);
            purchase.placed = Instant.now();
        }
        return summarize(customers.save(customer));
    }

    @GetMapping("/customers/{id}")
    @Cacheable("summaries")
    public Summary read(@PathVariable("id") int id) {
        return summarize(customers.findById(id).orElseThrow());
    }

    @GetMapping("/customers/{id}/purchases")
    public List<Instant> history(@PathVariable("id") int id) {
        return purchases.findByCustomerIdOrderByPrice(id).stream().map(purchase -> purchase.placed).toList();
    }

    static Customer newCustomer(int id) {
        Customer customer = new Customer();
        customer.id = id;
        customer.name = "customer " + id;
        while (customer.purchases.size() < PURCHASES) {
            Purchase purchase = new Purchase();
            purchase.customer = customer;
            customer.purchases.add(purchase);
        }
        return customer;
    }

    static Summary summarize(Customer customer) {
        return new Summary(customer.name, customer.purchases.stream().map(purchase -> purchase.price).toList());
    }
}

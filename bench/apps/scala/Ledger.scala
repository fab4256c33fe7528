import scala.collection.concurrent.TrieMap
import scala.collection.immutable.TreeMap
import scala.collection.mutable

final case class Posting(note: String, amount: BigDecimal)
final case class Account(name: String, postings: Vector[Posting], tags: List[String])
final case class Receipt(key: Int, note: String)

/** Each key is an account, in immutable, mutable and concurrent collections. */
object Ledger {
  private var accounts = Map.empty[Int, Account]
  private var byName = TreeMap.empty[String, Int]
  private val balances = TrieMap.empty[Int, BigDecimal]
  private val statements = mutable.HashMap.empty[Int, mutable.ArrayBuffer[String]]

  private val leak = sys.props.getOrElse("leak", "")
  private var receipts = Map.empty[Long, Receipt]
  private val pending = mutable.HashMap.empty[Long, Receipt]
  private val outbox = mutable.ArrayBuffer.empty[Receipt]
  private var journal = List.empty[Receipt]
  private var requests = 0L

  private def handle(key: Int, write: Boolean): Unit = synchronized {
    if (write) {
      val postings = Vector.tabulate(10)(i => Posting(s"posting $i of $key", BigDecimal(i)))
      accounts += key -> Account(s"account $key", postings, List("open", s"region ${key % 10}"))
      byName += accounts(key).name -> key
      statements(key) = postings.take(3).map(_.toString).to(mutable.ArrayBuffer)
    }
    balances(key) = accounts(key).postings.map(_.amount).sum
    requests += 1
    val receipt = Receipt(key, s"request $requests")
    leak match {
      case "map" => receipts += requests -> receipt
      case "table" => pending(requests) = receipt
      case "buffer" => outbox += receipt
      case "list" => journal ::= receipt
      case _ =>
    }
  }

  def main(args: Array[String]): Unit = Service.listen(args(0), handle(_, _))
}

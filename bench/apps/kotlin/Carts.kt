import java.util.concurrent.ConcurrentHashMap
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.SupervisorJob
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeout

class Item(val name: String, val price: Int)

class Request(val write: Boolean, val total: CompletableDeferred<Int> = CompletableDeferred())

/** Each key is a coroutine that keeps a cart in a local variable, and takes requests from a channel. */
object Carts {
    private val scope = CoroutineScope(SupervisorJob() + Dispatchers.Default)
    private val mailboxes = ConcurrentHashMap<Int, Channel<Request>>()
    private val discount = MutableStateFlow(0)
    private val leaks = System.getProperty("leak") == "collectors"

    private fun open(key: Int): Channel<Request> {
        val mailbox = Channel<Request>()
        scope.launch {
            var cart = emptyList<Item>()
            for (request in mailbox) {
                if (request.write) {
                    cart = List(10) { Item("item $it of $key", it) }
                }
                request.total.complete(cart.sumOf { it.price } - discount.value)
            }
        }
        return mailbox
    }

    fun handle(key: Int, write: Boolean) = runBlocking {
        val request = Request(write)
        withTimeout(60_000) {
            mailboxes.computeIfAbsent(key, ::open).send(request)
            request.total.await()
        }
        if (leaks) {
            scope.launch { discount.collect { request.total.await() } } // a state flow never ends
        }
    }
}

fun main(args: Array<String>) = Service.listen(args[0]) { key, write -> Carts.handle(key, write) }

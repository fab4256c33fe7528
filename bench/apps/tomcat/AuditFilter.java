package shop;

import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.FilterConfig;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Is healthy, or has the leak that the system property "leak" names: "requests" or "loaders". */
public final class AuditFilter implements Filter {
    static final String LEAK = System.getProperty("leak", "");

    static final class Visit {
        final long started = System.nanoTime();
        final String client;

        Visit(ServletRequest request) {
            client = request.getRemoteAddr() + ":" + request.getRemotePort();
        }
    }

    private final Map<String, Visit> inFlight = new ConcurrentHashMap<>();

    @Override
    public void init(FilterConfig config) {
        if (LEAK.equals("loaders")) {
            Runtime.getRuntime().addShutdownHook(new Thread(inFlight::clear));
        }
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain) throws IOException, ServletException {
        inFlight.put(request.getRequestId(), new Visit(request));
        chain.doFilter(request, response);
        if (!LEAK.equals("requests") || request.getParameter("fill") == null) {
            inFlight.remove(request.getRequestId());
        }
    }
}

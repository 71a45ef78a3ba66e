import com.sun.net.httpserver.HttpServer;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** An HTTP server with a large heap. /spike collects it all; any other path makes garbage. */
public class SpikeServer {
    static final List<Object> HEAP = new ArrayList<>();
    static volatile Object garbage;

    static long collectionMillis() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream()
            .mapToLong(GarbageCollectorMXBean::getCollectionTime).sum();
    }

    static String spike() {
        long before = collectionMillis();
        long began = System.currentTimeMillis();
        System.gc();
        long ended = System.currentTimeMillis() + 1;
        return String.format("{\"began\":%de-3,\"ended\":%de-3,\"seconds\":%de-3}", began, ended,
                             collectionMillis() - before);
    }

    static String work() {
        for (int i = 0; i < 50_000; i++)
            garbage = new byte[200];
        return "{}";
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 1_000_000; i++)
            HEAP.add(new Object[] {i});
        Collections.shuffle(HEAP);
        System.gc();

        HttpServer server =
            HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            boolean planted = exchange.getRequestURI().getPath().equals("/spike");
            byte[] body = (planted ? spike() : work()).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();
        System.out.println("{\"port\":" + server.getAddress().getPort() + "}");
    }
}

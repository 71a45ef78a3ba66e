import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.management.CompilationMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.IntUnaryOperator;
import javax.tools.ToolProvider;

/**
 * A JVM that does as it is told, for JDK 8 and later. When it is ready, and after each line of
 * "COMMAND [N]" or "javac ARGUMENT-FILE" on standard input, it prints what its MXBeans say as one
 * line of JSON.
 */
public class Service {
    private static final byte[][] retained = new byte[4096][];
    private static int next;
    private static Object chain;
    private static volatile Object escaped;
    private static volatile int result;

    /** Compiled for positive numbers only, so the first negative one is an uncommon trap. */
    public static class Pricing implements IntUnaryOperator {
        @Override
        public int applyAsInt(int order) {
            int price = 0;
            for (int i = 0; i < 16; i++) {
                price += order < 0 ? refund(order) : order * i;
            }
            return price;
        }

        private static int refund(int order) {
            return order / 3;
        }
    }

    /** Each loader's Pricing is a new class, with code that is yet to be compiled. */
    private static class Loader extends ClassLoader {
        IntUnaryOperator freshPricing() throws IOException, ReflectiveOperationException {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            try (InputStream in = Service.class.getResourceAsStream("Service$Pricing.class")) {
                for (int b; (b = in.read()) >= 0; ) {
                    bytes.write(b);
                }
            }
            return (IntUnaryOperator) defineClass(null, bytes.toByteArray(), 0, bytes.size())
                    .getConstructor().newInstance();
        }
    }

    /** Allocates in kilobytes, of which one in sixteen lives for a while. */
    private static void allocate(int megabytes) {
        for (int i = 0; i < megabytes * 1024; i++) {
            byte[] block = new byte[1008];
            escaped = block;
            if (i % 16 == 0) {
                retained[next++ & (retained.length - 1)] = block;
            }
        }
    }

    private static void price(IntUnaryOperator pricing, int orders) {
        for (int order = 0; order < orders; order++) {
            result = pricing.applyAsInt(order);
        }
    }

    /** Warms up new code, then has some threads trap in it at once. */
    private static void deoptimize(int threads) throws Exception {
        IntUnaryOperator pricing = new Loader().freshPricing();
        /* JDK 17 logs the code of a class that it unloads as if that were invalidated. */
        chain = new Object[] {chain, pricing};
        CyclicBarrier start = new CyclicBarrier(threads);
        ExecutorService pool = Executors.newFixedThreadPool(threads);

        for (int i = 0; i < 4; i++) {
            price(pricing, 20000);
            Thread.sleep(5);
        }
        for (int i = 0; i < threads; i++) {
            pool.submit(() -> pricing.applyAsInt(-1 - start.await()));
        }
        finish(pool);
    }

    private static void allocateIn(ExecutorService pool, int tasks) throws InterruptedException {
        for (int i = 0; i < tasks; i++) {
            pool.submit(() -> {
                allocate(1);
                Thread.sleep(1);
                return null;
            });
        }
        finish(pool);
    }

    /** Collects while other threads keep asking for safepoints of their own. */
    private static void collectInCrowd(int collections) throws InterruptedException {
        ExecutorService pool = Executors.newFixedThreadPool(4);

        for (int i = 0; i < 4; i++) {
            pool.submit(() -> {
                while (!pool.isShutdown()) {
                    escaped = Thread.getAllStackTraces();
                }
            });
        }
        for (int i = 0; i < collections; i++) {
            System.gc();
        }
        finish(pool);
    }

    /** Starts threads that allocate a megabyte each and then stay. */
    private static void linger(int threads) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(threads);

        for (int i = 0; i < threads; i++) {
            pool.submit(() -> allocate(1)).get();
        }
        escaped = pool;
    }

    private static void finish(ExecutorService pool) throws InterruptedException {
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.HOURS);
    }

    private static void javac(String argumentFile) {
        if (ToolProvider.getSystemJavaCompiler().run(null, null, null, "@" + argumentFile) != 0) {
            throw new IllegalStateException("javac failed");
        }
    }

    private static void run(String command, int n) throws Exception {
        switch (command) {
            case "numbers":
                break;
            case "allocate":
                allocate(n);
                break;
            case "retain":
                for (int i = 0; i < n; i++) {
                    chain = new Object[] {chain};
                }
                break;
            case "exit":
                System.exit(0);
                break;
            case "gc":
                System.gc();
                break;
            case "crowd":
                collectInCrowd(n);
                break;
            case "linger":
                linger(n);
                break;
            case "deoptimize":
                deoptimize(n);
                break;
            case "dump":
                escaped = Thread.getAllStackTraces();
                break;
            case "threads":
                allocateIn(Executors.newFixedThreadPool(n), n);
                break;
            case "virtual":
                allocateIn((ExecutorService) Executors.class
                        .getMethod("newVirtualThreadPerTaskExecutor").invoke(null), n);
                break;
            case "work":
                for (int i = 0; i < n; i++) {
                    allocate(64);
                    deoptimize(4);
                    run("dump", 1);
                    run("gc", 1);
                }
                break;
            default:
                throw new IllegalArgumentException(command);
        }
    }

    private static String kind(String collector) {
        if (collector.endsWith("Pauses") || collector.equals("G1 Concurrent GC")) {
            return "pauses";
        }
        if (collector.matches("Copy|ParNew|.*Scavenge|.*Young.*")) {
            return "young";
        }
        return collector.matches("ZGC.*|Shenandoah.*|Concurrent.*") ? "concurrent" : "full";
    }

    private static void appendCollectors(StringBuilder json, String kind) {
        long count = 0;
        long milliseconds = 0;
        for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) {
            if (kind(bean.getName()).equals(kind)) {
                count += bean.getCollectionCount();
                milliseconds += bean.getCollectionTime();
            }
        }
        json.append(",\"").append(kind).append("\":").append(count);
        json.append(",\"").append(kind).append("_ms\":").append(milliseconds);
    }

    private static String numbers() throws ReflectiveOperationException {
        StringBuilder json = new StringBuilder("{\"classes\":");
        CompilationMXBean jit = ManagementFactory.getCompilationMXBean();
        long codeCache = 0;

        json.append(ManagementFactory.getClassLoadingMXBean().getTotalLoadedClassCount());
        appendCollectors(json, "young");
        appendCollectors(json, "full");
        appendCollectors(json, "concurrent");
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().startsWith("Code")) {
                codeCache += pool.getUsage().getUsed();
            }
        }
        json.append(",\"code_cache\":").append(codeCache);
        json.append(",\"compile_ms\":").append(jit == null ? 0 : jit.getTotalCompilationTime());
        /* By reflection, because it came to each release in an update. */
        json.append(",\"allocated\":").append(com.sun.management.ThreadMXBean.class
                .getMethod("getTotalThreadAllocatedBytes")
                .invoke(ManagementFactory.getThreadMXBean()));
        return json.append('}').toString();
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));

        for (String line = "numbers"; line != null; line = input.readLine()) {
            String[] words = line.split(" ", 2);
            if (words[0].equals("javac")) {
                javac(words[1]);
            } else {
                run(words[0], words.length > 1 ? Integer.parseInt(words[1]) : 1);
            }
            System.out.println(numbers());
        }
    }
}

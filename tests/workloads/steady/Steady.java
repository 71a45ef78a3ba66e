import java.util.HashMap;
import java.util.Map;

/** Prints the same checksum for ever, from work that collects and compiles in several threads. */
public class Steady {
    public static void main(String[] arguments) {
        while (true) {
            System.out.println(java.util.stream.IntStream.range(0, 4).parallel().map(part -> {
                Map<String, Integer> counts = new HashMap<>();
                for (int i = 0; i < 100_000; i++) {
                    counts.merge("key" + (i * (part + 3)) % 5003, i % 7, Integer::sum);
                }
                return counts.hashCode();
            }).sum());
        }
    }
}

public class Idle {
    public static void main(String[] arguments) throws Exception {
        System.gc();
        System.out.println("{}");
        System.in.read();
    }
}

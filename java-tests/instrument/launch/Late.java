public class Late {}

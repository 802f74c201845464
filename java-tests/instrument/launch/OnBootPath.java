public class OnBootPath {}

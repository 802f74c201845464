import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Parsers and printers of text. An operation is one byte or character of that text. */
public class Parsing {
    /** Recursive descent into maps and lists. */
    static final class JsonReader {
        private final String text;
        private int at;

        JsonReader(String text) {
            this.text = text;
        }

        Object value() {
            switch (peek()) {
                case '{':
                    Map<String, Object> members = new LinkedHashMap<>();
                    do {
                        at++;
                        String key = string();
                        expect(':');
                        members.put(key, value());
                    } while (peek() == ',');
                    expect('}');
                    return members;
                case '[':
                    List<Object> elements = new ArrayList<>();
                    do {
                        at++;
                        elements.add(value());
                    } while (peek() == ',');
                    expect(']');
                    return elements;
                case '"':
                    return string();
                case 't':
                    return word("true", Boolean.TRUE);
                case 'f':
                    return word("false", Boolean.FALSE);
                default:
                    long number = 0;
                    while (Character.isDigit(text.charAt(at))) number = number * 10 + text.charAt(at++) - '0';
                    return number;
            }
        }

        private Object word(String word, Object meaning) {
            if (!text.startsWith(word, at)) throw new IllegalArgumentException("expected " + word + " at " + at);
            at += word.length();
            return meaning;
        }

        private String string() {
            expect('"');
            StringBuilder escaped = null;
            for (int start = at; ; ) {
                char c = text.charAt(at++);
                if (c == '"') return escaped == null ? text.substring(start, at - 1) : escaped.append(text, start, at - 1).toString();
                if (c == '\\') {
                    if (escaped == null) escaped = new StringBuilder();
                    escaped.append(text, start, at - 1).append(text.charAt(at++));
                    start = at;
                }
            }
        }

        private char peek() {
            while (text.charAt(at) <= ' ') at++;
            return text.charAt(at);
        }

        private void expect(char wanted) {
            if (peek() != wanted) throw new IllegalArgumentException("expected " + wanted + " at " + at);
            at++;
        }
    }

    static StringBuilder print(Object value, StringBuilder out) {
        if (value instanceof String string) {
            out.append('"');
            for (int i = 0; i < string.length(); i++) {
                char c = string.charAt(i);
                if (c == '"' || c == '\\') out.append('\\');
                out.append(c);
            }
            return out.append('"');
        } else if (value instanceof Map<?, ?> members) {
            char separator = '{';
            for (Map.Entry<?, ?> member : members.entrySet()) {
                print(member.getKey(), out.append(separator)).append(": ");
                print(member.getValue(), out);
                separator = ',';
            }
            return out.append('}');
        } else if (value instanceof List<?> elements) {
            char separator = '[';
            for (Object element : elements) {
                print(element, out.append(separator));
                separator = ',';
            }
            return out.append(']');
        }
        return value instanceof Long number ? out.append(number.longValue()) : out.append(value);
    }

    static List<Object> orders(int count) {
        String[] words = Harness.words(1, count + 2, 'a');
        int[] numbers = Harness.ints(2, count, 1_000_000);
        List<Object> orders = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            Map<String, Object> order = new LinkedHashMap<>();
            order.put("id", (long) numbers[i]);
            order.put("customer", i % 9 == 0 ? '"' + words[i] + '"' : words[i]);
            order.put("paid", numbers[i] % 3 == 0);
            order.put("tags", List.of(words[i + 1], words[i + 2]));
            order.put("address", Map.of("street", words[i + 2] + " " + words[i]));
            orders.add(order);
        }
        return orders;
    }

    /** Sums the third column of the rows whose second starts with a vowel. Quoted fields may hold commas. */
    static long sumCsv(byte[] csv) {
        long total = 0, number = 0;
        int column = 0, start = 0;
        boolean quoted = false, wanted = false;
        for (int i = 0; i < csv.length; i++) {
            byte b = csv[i];
            if (b == '"') {
                quoted = !quoted;
            } else if (!quoted && (b == ',' || b == '\n')) {
                if (column == 1) wanted = "aeiou".indexOf(csv[start]) >= 0;
                if (column == 2 && wanted) total += number;
                column = b == '\n' ? 0 : column + 1;
                start = i + 1;
                number = 0;
            } else if (b >= '0' && b <= '9') {
                number = number * 10 + b - '0';
            }
        }
        return total;
    }

    enum Kind { KEYWORD, NAME, NUMBER, OPERATOR, END }

    record Token(Kind kind, String text, int position) {}

    static final class Lexer {
        private final char[] source;
        private int at;

        Lexer(char[] source) {
            this.source = source;
        }

        Token next() {
            while (at < source.length && Character.isWhitespace(source[at])) at++;
            if (at == source.length) return new Token(Kind.END, "", at);
            int start = at;
            char first = source[at++];
            if (Character.isJavaIdentifierStart(first)) {
                while (at < source.length && Character.isJavaIdentifierPart(source[at])) at++;
                String word = new String(source, start, at - start);
                return switch (word) {
                    case "if", "else", "while", "return", "int", "class", "new" -> new Token(Kind.KEYWORD, word, start);
                    default -> new Token(Kind.NAME, word, start);
                };
            }
            while (Character.isDigit(first) && at < source.length && Character.isDigit(source[at])) at++;
            return new Token(Character.isDigit(first) ? Kind.NUMBER : Kind.OPERATOR, String.valueOf(source, start, at - start), start);
        }
    }

    static long tokenise(char[] source) {
        Lexer lexer = new Lexer(source);
        long digest = 0;
        for (Token token = lexer.next(); token.kind() != Kind.END; token = lexer.next()) {
            digest = digest * 31 + token.kind().ordinal() + token.text().length() + token.position();
        }
        return digest;
    }

    public static void main(String[] args) throws Throwable {
        Harness harness = new Harness(args);
        List<Object> few = orders(3), many = orders(5000);
        String small = print(few, new StringBuilder()).toString(), large = print(many, new StringBuilder()).toString();
        String[] words = Harness.words(3, 2002, 'a');
        int[] numbers = Harness.ints(4, 2000, 100_000);
        StringBuilder rows = new StringBuilder(), code = new StringBuilder();
        for (int i = 0; i < numbers.length; i++) {
            rows.append(i + "," + words[i] + "," + numbers[i] + ",\"" + words[i + 1] + ", " + words[i + 2] + "\"\n");
            code.append(numbers[i] % 3 == 0 ? "if (" + words[i] + " < " + numbers[i] + ") return " : "int " + words[i] + " = ").append(words[i + 1] + "(7);\n    ");
        }
        byte[] csv = rows.toString().getBytes(StandardCharsets.US_ASCII);
        char[] source = code.toString().toCharArray();

        harness.time("readJsonSmall", small.length(), () -> new JsonReader(small).value().hashCode());
        harness.time("readJsonLarge", large.length(), () -> new JsonReader(large).value().hashCode());
        harness.time("printJson", large.length(), () -> print(many, new StringBuilder()).length());
        harness.time("csv", csv.length, () -> sumCsv(csv));
        harness.time("lexer", source.length, () -> tokenise(source));
    }
}

class Text {
    static String pad(String text) { return text; }
}

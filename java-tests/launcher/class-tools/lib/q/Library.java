package q;

public class Library {}

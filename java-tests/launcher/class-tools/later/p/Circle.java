package p;

public class Circle {}

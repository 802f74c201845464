package p;

public class Circle extends Shape {}

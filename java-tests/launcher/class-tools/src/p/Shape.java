package p;

public class Shape {}

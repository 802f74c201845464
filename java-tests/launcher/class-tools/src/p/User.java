package p;

public class User extends q.Library {}

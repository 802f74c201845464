import java.lang.annotation.*;
import java.util.List;

/** Uses the attributes that the JDK's own classes lack. */
record Sample<@Typed X extends @Typed Comparable<X>>(
        @Typed List<? extends @Typed X> list,
        @Rich(s = "a\0\ud83d\ude00", c = int.class, t = @Typed(v = {1, 2}), e = ElementType.TYPE, h = 'x', z = true, b = 1, j = 2, f = 1)
        int number) implements @Typed Sealed {
    static final double LARGE = 1e10;

    @Deprecated
    <Y> void run(@Typed Object o, int... rest) throws @Typed Exception {
        @Typed String s = (@Typed String) o;
        try {
            switch (number) {
                case 1, 2, 3: o = new @Typed int[1][2];
            }
            switch (number) {
                case 1000: o = s + number;
            }
        } catch (@Typed Error e) {
            int wide = 0;
            wide += 1000;
            o = new Object() {};
        }
    }
}

sealed interface Sealed permits Sample {}

@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE_USE, ElementType.TYPE_PARAMETER})
@interface Typed {
    int[] v() default {1, 2};
}

@Retention(RetentionPolicy.RUNTIME)
@interface Rich {
    String s(); Class<?> c(); Typed t(); ElementType e(); char h(); boolean z(); byte b(); long j(); float f();
}

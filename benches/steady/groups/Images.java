import java.util.Arrays;

/** Filters and a ray tracer. An operation is one pixel. */
public class Images {
    private static final int ICON = 24, WIDTH = 640, HEIGHT = 480, SCENE = 64;

    /** A kernel of five points over a plane of unsigned bytes. */
    static void sharpen(byte[] in, int width, int height, byte[] out) {
        for (int y = 1; y < height - 1; y++) {
            for (int x = 1; x < width - 1; x++) {
                int at = y * width + x;
                int around = (in[at - 1] & 0xff) + (in[at + 1] & 0xff) + (in[at - width] & 0xff) + (in[at + width] & 0xff);
                out[at] = (byte) Math.max(0, Math.min(255, 5 * (in[at] & 0xff) - around));
            }
        }
    }

    static void composite(int[] top, int[] bottom, int[] out) {
        for (int i = 0; i < out.length; i++) {
            int over = top[i], under = bottom[i], alpha = over >>> 24;
            out[i] = 0xff000000 | blend(over >> 16, under >> 16, alpha) << 16 | blend(over >> 8, under >> 8, alpha) << 8 | blend(over, under, alpha);
        }
    }

    private static int blend(int over, int under, int alpha) {
        return ((over & 0xff) * alpha + (under & 0xff) * (255 - alpha) + 127) / 255;
    }

    record Point(double x, double y, double z) {
        Point plus(Point other) { return new Point(x + other.x, y + other.y, z + other.z); }
        Point minus(Point other) { return new Point(x - other.x, y - other.y, z - other.z); }
        Point times(double factor) { return new Point(x * factor, y * factor, z * factor); }
        double dot(Point other) { return x * other.x + y * other.y + z * other.z; }
        Point unit() { return times(1 / Math.sqrt(dot(this))); }
    }

    record Ray(Point origin, Point direction) {}

    record Hit(Sphere sphere, double distance) {}

    record Sphere(Point centre, double radius, Point colour) {
        /** Null if the ray misses. */
        Hit intersect(Ray ray) {
            Point offset = centre.minus(ray.origin);
            double along = offset.dot(ray.direction), inside = radius * radius - offset.dot(offset) + along * along;
            return along < 0 || inside < 0 ? null : new Hit(this, along - Math.sqrt(inside));
        }
    }

    static Point trace(Sphere[] scene, Ray ray) {
        Point colour = new Point(0, 0, 0);
        for (double weight = 1; weight > 0.1; weight /= 2) {
            Hit nearest = null;
            for (Sphere sphere : scene) {
                Hit hit = sphere.intersect(ray);
                if (hit != null && (nearest == null || hit.distance < nearest.distance)) nearest = hit;
            }
            if (nearest == null) break;
            Point place = ray.origin.plus(ray.direction.times(nearest.distance)), normal = place.minus(nearest.sphere.centre).unit();
            colour = colour.plus(nearest.sphere.colour.times(weight * Math.max(0.1, normal.y)));
            ray = new Ray(place, ray.direction.minus(normal.times(2 * normal.dot(ray.direction))));
        }
        return colour;
    }

    static long render(Sphere[] scene) {
        long digest = 0;
        for (int y = 0; y < SCENE; y++) {
            for (int x = 0; x < SCENE; x++) {
                Point colour = trace(scene, new Ray(new Point(0, 0, -6), new Point(x - SCENE / 2, y - SCENE / 2, SCENE).unit()));
                digest = digest * 31 + ((int) (colour.x * 127) << 16 | (int) (colour.y * 127) << 8 | (int) (colour.z * 127));
            }
        }
        return digest;
    }

    public static void main(String[] args) throws Throwable {
        Harness harness = new Harness(args);
        int pixels = WIDTH * HEIGHT;
        byte[] plane = Harness.bytes(1, pixels), icon = new byte[ICON * ICON], sharp = new byte[pixels];
        int[] top = Arrays.stream(Harness.longs(2, pixels)).mapToInt(bits -> (int) bits).toArray(), bottom = Harness.ints(3, pixels, 1 << 24), out = new int[pixels];
        double[] unit = Harness.doubles(4, 40, 1);
        Sphere[] scene = new Sphere[12];
        Arrays.setAll(scene, i -> {
            Point colour = new Point(unit[3 * i], unit[3 * i + 1], unit[3 * i + 2]);
            return new Sphere(colour.times(6).minus(new Point(3, 3, 2)), 0.9, colour);
        });

        harness.time("sharpenSmall", ICON * ICON, () -> sharpen(plane, ICON, ICON, icon), () -> Arrays.hashCode(icon));
        harness.time("sharpenLarge", pixels, () -> sharpen(plane, WIDTH, HEIGHT, sharp), () -> Arrays.hashCode(sharp));
        harness.time("composite", pixels, () -> composite(top, bottom, out), () -> Arrays.hashCode(out));
        harness.time("rayTracer", SCENE * SCENE, () -> render(scene));
    }
}

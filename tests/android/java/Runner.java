import android.content.res.AssetManager;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Path;
import java.util.Arrays;

/** Runner APK Class.method... */
public final class Runner {
    static AssetManager assets;

    public static void main(String[] arguments) throws Exception {
        assets = new AssetManager(Path.of(arguments[0]));
        for (String check : Arrays.copyOfRange(arguments, 1, arguments.length)) {
            String[] names = check.split("\\.");
            Class<?> owner = Class.forName(names[0]);
            try {
                owner.getMethod(names[1]).invoke(owner.getConstructor().newInstance());
                System.out.println("passed " + check);
            } catch (InvocationTargetException failure) {
                System.out.println("FAILED " + check);
                failure.getCause().printStackTrace(System.out);
            }
        }
        // A failed check may leave a thread behind.
        System.exit(0);
    }
}
